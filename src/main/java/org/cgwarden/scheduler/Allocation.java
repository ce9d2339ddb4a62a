package org.cgwarden.scheduler;

import org.cgwarden.model.Attempt;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobId;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * A job's share of this node, as its scheduler granted it.
 *
 * @param cpus the CPUs that the scheduler chose, if it says
 * @param objection why the limits cannot be trusted, which refuses the job unless it is only audited
 */
public record Allocation(
        JobId id,
        @Nullable Attempt attempt,
        String user,
        @Nullable String queue,
        @Nullable CpuSet cpus,
        LimitValues limits,
        Origin origin,
        @Nullable Refusal objection) {}
