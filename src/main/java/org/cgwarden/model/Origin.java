package org.cgwarden.model;

/**
 * The scheduler that a job came from.
 *
 * @param nativeId what the scheduler's hooks call the job: for a Slurm array task, a number of its own
 * @param enforcesWallTime whether the scheduler itself stops the job at the wall limit that it gave
 */
public record Origin(Scheduler scheduler, JobId nativeId, boolean enforcesWallTime) {}
