package org.cgwarden.model.scheduling;

import java.util.Map;
import org.cgwarden.model.job.JobId;
import org.jspecify.annotations.Nullable;

/**
 * The scheduler that a job came from.
 *
 * @param nativeId what the scheduler's hooks call the job: for a Slurm array task, a number of its own
 * @param enforcesWallTime whether the scheduler itself stops the job at the wall limit that it gave
 * @param spread null for a job of one node, or where the scheduler does not tell
 * @param asked null in a record of release 0.2.0 or earlier
 * @param context what the agent needs later, even after a restart, such as how to ask the scheduler about the job
 */
public record Origin(
        Scheduler scheduler,
        JobId nativeId,
        boolean enforcesWallTime,
        @Nullable Spread spread,
        @Nullable Asked asked,
        Map<String, String> context) {
    /** A key of the context: the most threads that suit a process of the job, or 0 if it has several tasks. */
    public static final String THREADS = "threads";

    /** Keys of the context: the scheduler calls none of cgwarden's hooks before a task, or none after it. */
    public static final String NO_FIRST_HOOK = "no_first_hook";

    public static final String NO_LAST_HOOK = "no_last_hook";

    /** A key of the context, present if the scheduler has chosen the job's CPUs and binds its processes to them. */
    public static final String BOUND = "bound";

    /** A key of the context, present if the job has no batch script. */
    public static final String INTERACTIVE = "interactive";

    /** A key of the context, present if the scheduler has given the job a GPU, or a part of one. */
    public static final String HAS_GPUS = "has_gpus";

    /** A key of the context, present if the job is an allocation in which its owner starts steps by hand. */
    public static final String ALLOCATION = "allocation";

    /** A key of the context: the seconds that the scheduler leaves between SIGTERM and SIGKILL at a wall limit. */
    public static final String KILL_WAIT = "kill_wait";

    /** A key of the context: the wall time, in nanoseconds, at which the job is to get SIGUSR1 in its scheduler's place. */
    public static final String SOFT_WALL_TIME = "soft_wall_nanos";

    /** A key of the context: the memory limits at which earlier attempts were killed and rerun, as in "1 GiB, 2 GiB". */
    public static final String EARLIER_MEMORY = "earlier_memory";

    public Origin {
        context = Map.copyOf(context);
    }

    public Origin with(@Nullable Asked request, Map<String, String> other) {
        return new Origin(scheduler, nativeId, enforcesWallTime, spread, request, other);
    }
}
