package org.cgwarden.allocation;

import org.cgwarden.model.CpuSet;
import org.cgwarden.model.job.JobKey;

/** The CPUs that a job has now. If the caller chose them, the job keeps them unless one goes offline. */
public record Holding(JobKey job, int slots, CpuSet cpus, boolean chosenByCaller) {}
