package org.cgwarden.lifecycle;

import java.util.Optional;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * Signals a job, once, that a time limit is near. One rule sends the signal that the owner has asked for, and the other
 * the signal that the scheduler would have sent.
 */
record EarlySignalRule(boolean owners) implements LimitRule {
    static final EarlySignalRule OWNERS = new EarlySignalRule(true);
    static final EarlySignalRule SCHEDULERS = new EarlySignalRule(false);

    private Mark sent() {
        return owners ? Mark.OWNERS_SIGNAL_SENT : Mark.SCHEDULERS_SIGNAL_SENT;
    }

    private Optional<EarlySignal> pending(Draft job) {
        return job.is(sent()) || job.isAudited() || job.grace != null ? Optional.empty() : job.treatment.signal(owners);
    }

    /** The CPU time at which the owner's signal is due. Unlimited if none is. */
    static Span cpuTime(Draft job) {
        return OWNERS.pending(job)
                .map(signal -> signal.dueAt(job.limits.cpuTime().value()))
                .orElse(Span.UNLIMITED);
    }

    /** A scheduler that keeps the wall limit sends its own signal. */
    private Span deadline(Draft job) {
        Span limit = job.limits.wallLeftToScheduler() && !owners
                ? Span.UNLIMITED
                : job.limits.wallTime().value();
        return pending(job)
                .filter(any -> !job.suspension.isOn())
                .map(signal -> job.before.startedAt().plus(signal.dueAt(limit)).plus(job.suspension.total(job.now)))
                .orElse(Span.UNLIMITED);
    }

    /** A stopped job gets no signal: its scheduler may have suspended it, and then it has time left. */
    @Override
    public @Nullable Verdict reached(Draft job) {
        if (owners && !cpuTime(job).exceeds(job.meter.used())) {
            return Verdict.of(Reason.CPU_TIME_LIMIT);
        }
        return !deadline(job).exceeds(job.now) && job.seen.isPopulated() && !job.seen.isStopped()
                ? Verdict.of(Reason.WALL_TIME_LIMIT)
                : null;
    }

    @Override
    public void strike(Draft job, Verdict reason) {
        job.marks.add(sent());
        job.log(" is warned of its limit ({})", reason.reason().word());
        job.wantIn(owners ? Task.SEND_OWNERS_SIGNAL : Task.SEND_SCHEDULERS_SIGNAL, Draft.SAVE_BEFORE_SIGNAL);
    }

    @Override
    public void watch(Draft job) {
        Span deadline = deadline(job);
        Deadline look = owners ? Deadline.OWNERS_SIGNAL : Deadline.SCHEDULERS_SIGNAL;
        if (deadline.exceeds(job.now)) {
            job.agenda = job.agenda.at(look, deadline);
        } else if (!job.agenda.has(look)) {
            job.lookIn(look, job.due.contains(look) ? Span.seconds(1) : Span.ZERO);
        }
    }

    /**
     * Whether the command has died of the signal that cgwarden sent in the scheduler's place. The owner's signal kills
     * nothing, because it goes only to processes that catch it.
     */
    static boolean hasKilled(Draft job, CommandExit exit) {
        return job.is(Mark.SCHEDULERS_SIGNAL_SENT)
                && job.treatment
                        .signal(false)
                        .filter(early -> exit.diedOf(early.signal()))
                        .isPresent();
    }
}
