package org.cgwarden.scheduler;

import java.util.List;
import java.util.Set;
import org.cgwarden.model.Attempt;
import org.cgwarden.model.Controller;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobId;
import org.cgwarden.model.Labels;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * A job's share of this node, as its scheduler granted it.
 *
 * @param cpus the CPUs that the scheduler chose, if it says
 * @param objection why the limits cannot be trusted, which refuses the job unless it is only audited
 * @param held what the scheduler's own cgroups will hold
 * @param heldCpus the CPUs that it keeps for the job, where those outnumber its slots
 * @param gpus the GPUs that the scheduler chose, by index; null if it does not tell
 * @param notices what its owner should know at the start
 */
public record Allocation(
        JobId id,
        @Nullable Attempt attempt,
        String user,
        @Nullable String queue,
        @Nullable CpuSet cpus,
        LimitValues limits,
        Origin origin,
        @Nullable Refusal objection,
        Set<Controller> held,
        int heldCpus,
        Labels labels,
        @Nullable List<Integer> gpus,
        List<String> notices) {
    public Allocation(
            JobId id,
            @Nullable Attempt attempt,
            String user,
            @Nullable String queue,
            @Nullable CpuSet cpus,
            LimitValues limits,
            Origin origin,
            @Nullable Refusal objection,
            Set<Controller> held,
            int heldCpus) {
        this(id, attempt, user, queue, cpus, limits, origin, objection, held, heldCpus, Labels.NONE, null, List.of());
    }

    public Allocation(
            JobId id,
            @Nullable Attempt attempt,
            String user,
            @Nullable String queue,
            LimitValues limits,
            Origin origin,
            @Nullable Refusal objection) {
        this(id, attempt, user, queue, null, limits, origin, objection, Set.of(), 0);
    }

    public Allocation with(Labels given) {
        return new Allocation(
                id, attempt, user, queue, cpus, limits, origin, objection, held, heldCpus, given, gpus, notices);
    }

    public Allocation withGpus(List<Integer> chosen) {
        return new Allocation(
                id, attempt, user, queue, cpus, limits, origin, objection, held, heldCpus, labels, chosen, notices);
    }

    public Allocation withNotices(List<String> given) {
        return new Allocation(
                id, attempt, user, queue, cpus, limits, origin, objection, held, heldCpus, labels, gpus, given);
    }
}
