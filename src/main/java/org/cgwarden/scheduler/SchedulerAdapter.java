package org.cgwarden.scheduler;

import java.util.List;
import java.util.Map;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;

/**
 * What cgwarden needs to know of one scheduler. {@code env} holds the caller's values of {@link #variables()}. Any
 * method but {@link #identify} may block, for no longer than the configured timeout for each command that it runs.
 */
public interface SchedulerAdapter {
    /** A key of a job's context: the RLIMIT_CPU that the scheduler gives each of its processes. */
    String PROCESS_CPU_NANOS = "process_cpu_nanos";

    double LONGEST_TICK_SECONDS = 0.01;

    /** The names to fetch from the caller's environment. */
    List<String> variables();

    /** Further variables that decide what the agent opens or asks as root. The agent takes them only from root. */
    default List<String> rootsVariables() {
        return List.of();
    }

    /** Whether a program of that name is the daemon from which the scheduler's jobs descend. */
    boolean startsJobs(String program);

    /** Which job a hook was called for. Asks no controller, and proves nothing about the caller. */
    JobName identify(Map<String, String> env);

    /** What the scheduler granted on this node. Only for callers who are trusted to start jobs. */
    Allocation describe(Map<String, String> env);

    /** The job's script has just ended, and the scheduler has not heard so yet. Never refuses. */
    default SchedulerStatus scriptEnded(JobFacts job) {
        return SchedulerStatus.UNKNOWN;
    }

    /** How the job ended in the scheduler's eyes. Never refuses: what cannot be learnt is left unknown. */
    SchedulerExit ending(Map<String, String> env, JobFacts job);

    /**
     * Whether the scheduler still has any attempt of a job. Refuses if the scheduler does not answer.
     *
     * @param context the job's {@link org.cgwarden.model.scheduling.Origin#context()}, or the variables of its prolog
     */
    default Listing listing(JobId nativeId, Map<String, String> context) {
        return Listing.UNKNOWN;
    }

    /**
     * What the scheduler says of the job now. Never refuses. Without {@code mayBeSuspended}, the answer need only tell
     * whether the job is gone.
     */
    default SchedulerStatus schedulerStatus(JobFacts job, boolean mayBeSuspended) {
        return SchedulerStatus.of(Questions.ask(job, origin -> listing(origin.nativeId(), origin.context()))
                .orElse(Listing.UNKNOWN));
    }

    /**
     * Tells the scheduler why cgwarden killed the job, once for each job, if it has a place for that. Never refuses.
     */
    default void noteKill(JobRecord record, Reruns reruns) {}

    /** Shows a line to the owner of an allocation, whose own shell is outside the job. Never refuses. */
    default void tellOwner(JobFacts job, String line) {}

    /**
     * Tells the scheduler that a script has ended during the grace after its wall limit. The scheduler must not take
     * that end for a success.
     */
    default void noteCutShort(JobFacts job) {}

    /**
     * Whether the scheduler's RLIMIT_CPU may have killed a process that had used this much CPU time. The kernel checks
     * that limit against a count of the ticks that found the process running. On a shared CPU the count strays from the
     * true time by about its square root, so the limit can strike a little early.
     */
    default boolean mayHaveKilledAt(Span used, Span limit, JobFacts job) {
        double stray = 4 * Math.sqrt(limit.toSeconds() * LONGEST_TICK_SECONDS);
        return Long.toString(limit.nanos()).equals(Questions.context(job).get(PROCESS_CPU_NANOS))
                && used.toSeconds() >= limit.toSeconds() - stray;
    }
}
