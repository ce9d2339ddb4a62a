package org.cgwarden.scheduler;

import java.util.List;
import java.util.Map;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Span;
import org.cgwarden.model.Standing;

/**
 * What cgwarden needs to know of one scheduler. {@code env} holds the caller's values of {@link #variables()}. Any
 * method but {@link #identify} may block, for no longer than the configured timeout for each command that it runs.
 */
public interface SchedulerAdapter {
    /** The names to fetch from the caller's environment. */
    List<String> variables();

    /** Further names, which choose what the agent opens or asks as root, and so are taken from root alone. */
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
    default Standing scriptEnded(JobFacts job) {
        return Standing.UNKNOWN;
    }

    /** How the job ended in the scheduler's eyes. Never refuses: what cannot be learnt is left unknown. */
    SchedulerExit ending(Map<String, String> env, JobFacts job);

    /** Never refuses. Without {@code mayBeSuspended}, it need tell only whether the job is gone. */
    Standing standing(JobFacts job, boolean mayBeSuspended);

    /** Tells the scheduler why cgwarden killed the job, where it has a place for that, once a job. Never refuses. */
    default void noteKill(JobRecord record) {}

    /** Whether a limit that the scheduler puts on each process may be what killed one, after so much CPU time. */
    default boolean mayHaveKilledAt(Span used, Span limit, JobFacts job) {
        return false;
    }
}
