package org.cgwarden.scheduler;

import org.cgwarden.model.Attempt;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobId;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Origin;
import org.jspecify.annotations.Nullable;

/**
 * A job's share of this node, as its scheduler granted it.
 *
 * @param cpus the CPUs that the scheduler chose, if it says
 */
public record Allocation(
        JobId id,
        @Nullable Attempt attempt,
        String user,
        @Nullable String queue,
        @Nullable CpuSet cpus,
        LimitValues limits,
        Origin origin) {}
