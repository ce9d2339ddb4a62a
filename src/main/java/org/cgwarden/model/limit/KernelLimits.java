package org.cgwarden.model.limit;

import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/**
 * The limits that the kernel holds for a job now, each null if the kernel has no such setting. {@code swap} is on top
 * of memory.
 */
public record KernelLimits(
        @Nullable CpuSet cpus,
        @Nullable Size memory,
        @Nullable Size swap,
        @Nullable Count pids) {}
