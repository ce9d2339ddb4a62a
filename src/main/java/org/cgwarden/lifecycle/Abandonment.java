package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.jspecify.annotations.Nullable;

/** Ends a job whose epilog does not come: one that has long been empty, and that its scheduler no longer lists. */
final class Abandonment {
    private static final Span SCHEDULER_CHECK = Span.seconds(30);
    private static final Span SHORTEST_CHECK = Span.millis(100);

    private static final int JOBS_PER_CHECK = 32;

    /** Hooks that were waiting for an agent arrive well within this time. */
    private static final Span WAITING_HOOKS = Span.seconds(3);

    private Abandonment() {}

    static void check(Draft job) {
        boolean waited = !patience(job).exceeds(job.now.minus(job.waits.activeAt()));
        if (!isIdle(job)) {
            // The job is in use, and may stay so until just before the next look.
            job.waits = job.waits.active(job.now.plus(job.hasScheduler() ? Span.ZERO : interval(job)));
            job.marks.remove(Mark.NOT_SEEN_IN_USE);
        } else if (!job.hasScheduler() && waited) {
            abandon(job, null);
        } else if (job.hasScheduler()
                && (waited || job.is(Mark.NOT_SEEN_IN_USE))
                && !job.queries.notBefore().exceeds(job.now)) {
            job.ask(interval(job));
        }
    }

    /** The scheduler's answer counts only if nothing has happened in the job since the agent asked. */
    static void takeAnswer(Draft job, SchedulerStatus answer) {
        if (answer.listing() == Listing.GONE
                && isIdle(job)
                && !job.waits.activeAt().exceeds(job.agenda.since(Task.ASK_SCHEDULER))) {
            Span endedAt = Endings.timeOf(job, answer);
            job.mark(Mark.MAY_HAVE_ENDED, job.isRunning() && endedAt == null);
            abandon(job, endedAt);
            if (answer.exit() != null && job.isRunning()) {
                // The scheduler still knows how the job ended, so its answer stands in for the epilog.
                Event.Epilog epilog =
                        new Event.Epilog(answer.exit(), (used, limit) -> false, Attempts.Match.SAME, job.now);
                job.claim = new Verdicts.Claim(CommandRules.takeEpilog(job, epilog), endedAt);
            }
        }
    }

    private static void abandon(Draft job, @Nullable Span endedAt) {
        Cleanup.releaseId(job);
        String how = job.is(Mark.NOT_SEEN_IN_USE)
                ? "its epilog never came, or came while no agent ran"
                : "its epilog never came";
        job.claim = new Verdicts.Claim(Verdict.of(Reason.ABANDONED, how), endedAt);
    }

    static void watch(Draft job) {
        if (!awaitsEpilog(job)) {
            job.lookIn(Deadline.EPILOG_OVERDUE, Span.UNLIMITED);
        } else if (!job.agenda.has(Deadline.EPILOG_OVERDUE)) {
            job.agenda = job.agenda.at(Deadline.EPILOG_OVERDUE, nextCheck(job));
        }
    }

    private static Span nextCheck(Draft job) {
        Span interval = interval(job);
        if (job.hasScheduler() && job.before.is(Mark.UNCHECKED)) {
            // The job may have ended while no agent ran, and then its epilog has given up.
            return job.now.plus(WAITING_HOOKS);
        }
        if (!job.hasScheduler() || !job.due.contains(Deadline.EPILOG_OVERDUE) || !isIdle(job)) {
            // The check falls on a multiple of the interval, so that the agent wakes once for all its jobs.
            return interval.times(job.now.nanos() / interval.nanos() + 1);
        }
        // The next check will ask the scheduler, and the jitter keeps the jobs from asking together.
        Span jitter = interval.dividedBy(100)
                .times(Math.floorMod(job.facts.key().hex().hashCode(), 50));
        return Comparators.max(
                job.now.plus(SHORTEST_CHECK),
                Comparators.max(job.waits.activeAt().plus(interval).plus(jitter), job.queries.notBefore()));
    }

    private static boolean awaitsEpilog(Draft job) {
        return job.is(Mark.AWAITS_EPILOG)
                && !job.is(Mark.STAND_IN)
                && (job.isRunning() || job.state == State.RECORDING || job.state == State.CLOSED);
    }

    private static boolean isIdle(Draft job) {
        return awaitsEpilog(job)
                && (!job.isRunning()
                        || (job.writes == 0
                                && (job.hasScheduler() || !job.suspension.isCommanded())
                                && job.seen.isEmpty()
                                && job.commands.values().stream()
                                        .allMatch(command -> job.seen.isGone(command.launcher()))));
    }

    /** The time between two checks. It grows on a crowded node, so that the agent makes about one check a second. */
    private static Span interval(Draft job) {
        Span usual = job.hasScheduler()
                ? patience(job).times(Math.max(1, job.seen.node().jobs() / JOBS_PER_CHECK))
                : patience(job).dividedBy(4);
        return Comparators.max(usual, SHORTEST_CHECK);
    }

    private static Span patience(Draft job) {
        Span configured = job.seen.node().abandonAfter();
        return job.hasScheduler() ? Comparators.min(configured, SCHEDULER_CHECK) : configured;
    }
}
