package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;

/**
 * How a command ended, as its launcher saw it.
 *
 * @param status as a shell gives it, so 128 + signal if {@code signalled}
 * @param began false if the command never got into the job
 * @param at on the monotonic clock
 * @param cpu the CPU time of the command and of the children that it waited for, in any cgroup; zero if unknown
 */
public record CommandExit(int status, boolean signalled, boolean began, Span at, Span cpu) {
    private static final int SIGNAL_BASE = 128;

    CommandExit(int status, boolean signalled, boolean began, Span at) {
        this(status, signalled, began, at, Span.ZERO);
    }

    public CommandExit having(Span used) {
        return new CommandExit(status, signalled, began, at, used);
    }

    public static CommandExit ofWaitStatus(int waitStatus, boolean began, Span at) {
        int signal = waitStatus & 0x7f;
        return new CommandExit(signal == 0 ? (waitStatus >> 8) & 0xff : SIGNAL_BASE + signal, signal != 0, began, at);
    }

    boolean diedOf(Signal signal) {
        return signalled && status == SIGNAL_BASE + signal.number();
    }

    Verdict atFaceValue() {
        return signalled
                ? Verdict.by(Reason.SIGNALLED, Signal.nameOf(status - SIGNAL_BASE))
                : Verdict.of(Reason.COMPLETED);
    }
}
