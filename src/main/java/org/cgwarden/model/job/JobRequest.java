package org.cgwarden.model.job;

import java.time.LocalDate;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.Origin;
import org.jspecify.annotations.Nullable;

/**
 * What a prolog or {@code run} asks for.
 *
 * @param cpus CPUs that the caller or the scheduler chose
 * @param asked limits from the command line, which come before those {@code scheduled} by the scheduler
 * @param onOom the caller's choice
 * @param heldByScheduler what the scheduler's own cgroups will hold, so that no rule can change it
 */
public record JobRequest(
        JobId id,
        @Nullable Attempt attempt,
        Account owner,
        @Nullable String queue,
        @Nullable CpuSet cpus,
        LimitValues asked,
        LimitValues scheduled,
        @Nullable OnOom onOom,
        @Nullable EarlySignal warn,
        Traits traits,
        @Nullable Origin origin,
        Set<Controller> heldByScheduler,
        Labels labels,
        String node,
        LocalDate day) {
    /** What a rule can match on besides names. */
    public record Traits(boolean interactive, boolean hasGpus) {}
}
