package org.cgwarden.model;

import java.util.Map;

/**
 * The scheduler that a job came from.
 *
 * @param nativeId what the scheduler's hooks call the job: for a Slurm array task, a number of its own
 * @param enforcesWallTime whether the scheduler itself stops the job at the wall limit that it gave
 * @param context what the scheduler's adapter needs to ask about the job later, even after the agent has restarted
 */
public record Origin(Scheduler scheduler, JobId nativeId, boolean enforcesWallTime, Map<String, String> context) {
    public Origin {
        context = Map.copyOf(context);
    }

    public Origin(Scheduler scheduler, JobId nativeId, boolean enforcesWallTime) {
        this(scheduler, nativeId, enforcesWallTime, Map.of());
    }
}
