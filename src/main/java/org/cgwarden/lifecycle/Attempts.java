package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/** A scheduler may run a job again under the same id. These rules decide which attempt a request means. */
public final class Attempts {
    private Attempts() {}

    /** Whether a request is for the attempt that the agent holds. */
    public enum Match {
        SAME,
        OTHER,
        /** The job has lost its state, and with it the name of its attempt. */
        UNKNOWN
    }

    /**
     * Compares a request with the job that holds its id.
     *
     * @param named the attempt that the request names, if it names one
     * @param sentEarlier whether the request was first sent before the job started
     */
    public static Match match(Job held, @Nullable Attempt named, boolean sentEarlier) {
        if (names(named, held.facts()) && !sentEarlier) {
            return Match.SAME;
        }
        return held.hasLostItsState() ? Match.UNKNOWN : Match.OTHER;
    }

    /** A request that names no attempt means any. */
    public static boolean names(@Nullable Attempt named, JobFacts job) {
        return named == null || named.equals(job.attempt());
    }

    /**
     * Whether a start only repeats the start of the job that holds its id. If not, the new job supersedes that job.
     * Throws a refusal if the start may do neither. {@code command} is null unless the start is a {@code run}.
     */
    public static boolean isRepeat(Job held, JobFacts wanted, @Nullable Command command) {
        held.refuseIfStandIn();
        if (command != null && held.commands().containsKey(command.id())) {
            return true;
        }
        if (!held.isOpen() || match(held, wanted.attempt(), false) == Match.OTHER) {
            return false;
        }
        if (command != null || !(held.facts().uid().equals(wanted.uid()) || held.hasLostItsState())) {
            throw Refusal.ofRequest(held + " already exists: choose another id or --attempt, or end it first");
        }
        return true;
    }

    /**
     * Whether the job, or all its commands, have ended. If the scheduler does not number attempts, a prolog for such a
     * job means a new attempt.
     */
    public static boolean hasRun(Job held, Snapshot seen) {
        return !held.isRunning()
                || ((held.outcome() != null || !held.commands().isEmpty())
                        && held.commands().values().stream().allMatch(command -> seen.isGone(command.launcher())));
    }

    static void supersede(Draft job) {
        // If a scheduler's job is empty, it ended at some earlier time, and its epilog never came.
        job.mark(
                Mark.MAY_HAVE_ENDED,
                job.is(Mark.MAY_HAVE_ENDED) || (job.isRunning() && job.hasScheduler() && job.seen.isEmpty()));
        Cleanup.releaseId(job);
        job.claim = new Verdicts.Claim(Verdict.of(Reason.ABANDONED, "a new attempt took its place"), null);
    }

    /**
     * Ends the job for its epilog. An epilog that may be an earlier attempt's must not kill this attempt, so it ends
     * the job only if the job has run and is empty.
     */
    static void takeEpilog(Draft job, Event.Epilog epilog) {
        boolean hasFinished =
                job.writes == 0 && job.seen.isEmpty() && job.meter.used().nanos() > 0;
        if (epilog.match() != Match.SAME && job.isRunning() && !hasFinished) {
            return;
        }
        Cleanup.releaseId(job);
        if (job.isRunning()) {
            SchedulerStatus schedulerStatus = epilog.exit().schedulerStatus();
            Span endedAt = timeOfEnd(job, epilog);
            job.claim = new Verdicts.Claim(CommandRules.takeEpilog(job, epilog), endedAt);
            Suspensions.takeWord(job, schedulerStatus);
        }
    }

    /** When the job that the epilog ends was over. Null if that is unknown. */
    private static @Nullable Span timeOfEnd(Draft job, Event.Epilog epilog) {
        SchedulerStatus word = epilog.exit().schedulerStatus();
        boolean mayHaveEnded = job.is(Mark.MAY_HAVE_ENDED);
        Span told = mayHaveEnded || word.ending() != null ? Endings.timeOf(job, word) : null;
        if (told != null) {
            return told;
        }
        Span firstTry = Comparators.min(epilog.waitingSince(), job.now);
        if (job.home instanceof Home.Watched) {
            // A scheduler empties its own cgroups before it runs the epilog.
            return job.seen.isEmpty() || mayHaveEnded ? Comparators.max(job.before.startedAt(), firstTry) : job.now;
        }
        // An owned job's processes may have ended at any time while the epilog waited for an agent. An epilog waits
        // this long only if several agents die in a row.
        return mayHaveEnded && job.now.minus(firstTry).exceeds(Home.HOOKS_GIVE_UP) ? null : job.now;
    }
}
