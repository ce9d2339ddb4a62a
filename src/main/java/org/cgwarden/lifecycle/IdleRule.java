package org.cgwarden.lifecycle;

import org.cgwarden.lifecycle.IdleLedger.Stretch;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/** What both idle limits share: the owner is warned half-way, and the scheduler is asked before the job is ended. */
abstract class IdleRule implements LimitRule {
    static final Span SOON = Span.millis(20);
    static final Span FRESH = Span.seconds(2);

    abstract Span limit(Draft job);

    /** The stretch of idleness that counts towards the limit, or null if there is none. */
    abstract @Nullable Stretch stretch(Draft job);

    abstract Verdict verdict();

    /** When to look at the job next. Unlimited if the rule needs no look of its own. */
    abstract Span nextLook(Draft job);

    /** Whether the job has been idle for that much time, by readings that are still fresh. */
    boolean hasLasted(Draft job, Span time) {
        Stretch idle = stretch(job);
        return idle != null
                && !time.exceeds(idle.length())
                && !job.now.exceeds(idle.until().plus(job.hasGpus() ? Idleness.LONGEST_GPU_GAP : FRESH));
    }

    /** Whether the scheduler has yet to be asked. It may have suspended the job, or begun to end it. */
    private boolean awaitsScheduler(Draft job) {
        Stretch idle = stretch(job);
        return idle != null
                && job.hasScheduler()
                && !job.agenda.isTroubled(Task.ASK_SCHEDULER)
                && idle.since().plus(limit(job)).exceeds(job.queries.heardAt());
    }

    private boolean isOver(Draft job) {
        return job.exceeded.contains(Reason.IDLE_LIMIT) || job.is(Job.Mark.SCHEDULER_IS_ENDING_IT) || job.grace != null;
    }

    /** A job that has finished by itself is not blamed. */
    @Override
    public @Nullable Verdict reached(Draft job) {
        boolean held = TimeLimits.hasProcesses(job) || (job.seen.isEmpty() && Idleness.mayBeEmpty(job));
        return hasLasted(job, limit(job)) && held && !job.joining && !isOver(job) && !awaitsScheduler(job)
                ? verdict()
                : null;
    }

    /** A job of several nodes only gets a note, because its other nodes may be at work. */
    @Override
    public void strike(Draft job, Verdict reason) {
        if (job.facts.isOnePart()) {
            Verdicts.noteExceeded(job, reason, "has several nodes");
        } else {
            Endings.drain(job, reason, job.now);
        }
    }

    @Override
    public void watch(Draft job) {
        Span limit = limit(job);
        Stretch idle = stretch(job);
        if (limit.isUnlimited() || isOver(job)) {
            return;
        }
        if (hasLasted(job, limit) && awaitsScheduler(job)) {
            job.ask(FRESH);
        } else if (hasLasted(job, limit) && job.seen.isPopulated() && TimeLimits.isReportDue(job)) {
            // Count the wait, or an owner could escape the limit by holding back the launcher's report.
            TimeLimits.lookAgain(job, false);
        }
        if (idle != null
                && hasLasted(job, limit.dividedBy(2))
                && !job.isAudited()
                && !job.idle.hasWarnedSince(idle.since())) {
            job.idle = job.idle.warnedAt(job.now);
            job.effects.add(new Effect.TellIdle());
        }
        Span next = hasLasted(job, limit) && !job.seen.parts().contains(Snapshot.Part.MEMBERS)
                ? job.now.plus(SOON)
                : nextLook(job);
        job.agenda = job.agenda.noLaterThan(Deadline.IDLE, next);
    }
}
