package org.cgwarden.allocation;

import org.cgwarden.model.CpuSet;
import org.cgwarden.model.job.JobKey;

/** The CPUs that a job has now. Those chosen by the caller stay as they are unless one goes offline. */
public record Holding(JobKey job, int slots, CpuSet cpus, boolean chosenByCaller) {}
