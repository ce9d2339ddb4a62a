package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Origin;
import org.jspecify.annotations.Nullable;

/** Ends a job that has run for its wall time, not counting its suspensions. */
final class WallTimeRule implements LimitRule {
    /**
     * When the job reaches its wall limit, on the monotonic clock. Unlimited if cgwarden has no wall limit to enforce
     * just now.
     */
    static Span deadline(Draft job) {
        return job.limits.wallLeftToScheduler()
                        || job.exceeded.contains(Reason.WALL_TIME_LIMIT)
                        || job.suspension.isOn()
                        || job.grace != null
                        || job.is(Job.Mark.SCHEDULER_IS_ENDING_IT)
                ? Span.UNLIMITED
                : job.before.startedAt().plus(job.limits.wallTime().value()).plus(job.suspension.total(job.now));
    }

    /**
     * The agent first asks the job's scheduler whether the job is suspended. If the scheduler does not answer, only a
     * stopped job is spared.
     */
    @Override
    public @Nullable Verdict reached(Draft job) {
        if (deadline(job).exceeds(job.seen.began()) || awaitsScheduler(job, !job.seen.isMoving())) {
            return null;
        }
        boolean occupied = TimeLimits.hasProcesses(job);
        // What still runs may be only the leftovers of a command that ended in time.
        boolean certain = !(occupied && TimeLimits.isReportDue(job)) && !job.queries.doubt();
        return occupied || hasNeverRun(job) ? new Verdict(Reason.WALL_TIME_LIMIT, certain, false, null) : null;
    }

    private static boolean awaitsScheduler(Draft job, boolean stopped) {
        return job.hasScheduler() && (!hasAskedSinceDeadline(job) || (stopped && job.queries.doubt()));
    }

    static boolean hasAskedSinceDeadline(Draft job) {
        return job.agenda.isTroubled(Task.ASK_SCHEDULER) || !deadline(job).exceeds(job.queries.heardAt());
    }

    /**
     * Always false for a scheduler's job, which may have run outside the cgroups. Such a job is ended when a process
     * joins.
     */
    private static boolean hasNeverRun(Draft job) {
        return !job.hasScheduler()
                && job.seen.isEmpty()
                && job.commands.values().stream().allMatch(command -> command.child() == null)
                && job.outcome == null
                && job.warnings.isEmpty()
                && Span.ZERO.equals(job.seen.cpu());
    }

    /** The job gets what its scheduler would have given it: SIGTERM, and time to end. */
    @Override
    public void strike(Draft job, Verdict reason) {
        Span wait = job.facts
                .context(Origin.KILL_WAIT)
                .map(seconds -> Span.seconds(Long.parseLong(seconds)))
                .orElse(Span.ZERO);
        if (wait.equals(Span.ZERO) || job.joining) {
            Endings.drain(job, reason, job.now);
        } else {
            GraceRule.begin(job, reason, wait);
        }
    }

    @Override
    public void watch(Draft job) {
        Span deadline = deadline(job);
        boolean timeLeft = deadline.exceeds(job.seen.began());
        job.agenda = job.agenda.at(Deadline.WALL_LIMIT, timeLeft ? deadline : Span.UNLIMITED);
        if (!timeLeft && !awaitsScheduler(job, job.seen.isStopped())) {
            TimeLimits.lookAgain(job, false);
        }
    }
}
