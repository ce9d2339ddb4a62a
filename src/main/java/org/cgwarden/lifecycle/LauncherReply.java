package org.cgwarden.lifecycle;

import java.time.Instant;
import java.util.Objects;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.jspecify.annotations.Nullable;

/** What a launcher exits with, and the record whose message it prints first, if there is anything to tell. */
public record LauncherReply(int status, @Nullable JobRecord toTell) {
    static final int KILLED = 137;

    /** For a command of a job that goes on. It may have been the OOM killer's victim. */
    public static LauncherReply whileRunning(Job job, CommandExit exit, Span now, Instant date) {
        Verdict outcome = job.outcome();
        if (outcome == null || !outcome.reason().isKill() || !exit.diedOf(Signal.KILL)) {
            return new LauncherReply(exit.status(), null);
        }
        Job.Ending asIf = new Job.Ending(outcome, date, now.minus(job.startedAt()), null);
        return new LauncherReply(KILLED, KnownRecord.of(job, Phase.ENDED, asIf, now));
    }

    /** For a command of a job that has its verdict. */
    public static LauncherReply of(JobRecord job, CommandExit exit) {
        Reason reason = Objects.requireNonNull(job.verdict()).reason();
        if (reason.isKill()) {
            return new LauncherReply(KILLED, job);
        }
        boolean endedForIt = reason != Reason.SIGNALLED && reason != Reason.RELEASED && exit.diedOf(Signal.KILL);
        boolean eventful = endedForIt
                || reason == Reason.LOST
                || job.phase() == Phase.STUCK
                || job.oomKills() > 0
                || job.has(Warning.Kind.ESCAPED);
        return new LauncherReply(exit.status(), eventful ? job : null);
    }
}
