package org.cgwarden.model.job;

import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.Spread;
import org.jspecify.annotations.Nullable;

/** Everything about a job that is fixed at its start. Only how it asked for its memory may be learnt later. */
public record JobFacts(
        JobKey key,
        JobId id,
        @Nullable Attempt attempt,
        String node,
        String user,
        Uid uid,
        @Nullable String queue,
        @Nullable Origin origin,
        int slots,
        Mode mode,
        Instant started,
        Labels labels) {

    /** The scheduler's context is kept in the job's state and left out of its record, which the owner can read. */
    public JobFacts withContext(Map<String, String> context) {
        return origin == null ? this : with(origin.with(origin.asked(), context));
    }

    /**
     * Notes how a Slurm job asked for its memory, as its variables show, unless that is known already. A job that was
     * submitted from another job inherits that job's variable too. So if there are several, the one that equals the
     * limit counts.
     */
    public JobFacts withMemoryAsked(List<Asked.Memory> told, Size limit) {
        Asked asked = asked();
        if (origin == null || origin.scheduler() != Scheduler.SLURM || asked == null || asked.memory() != null) {
            return this;
        }
        List<Asked.Memory> own = told.stream()
                .filter(memory -> told.size() == 1 || memory.size().equals(limit))
                .toList();
        return own.size() == 1 ? with(origin.with(asked.withMemory(own.get(0)), origin.context())) : this;
    }

    private JobFacts with(Origin other) {
        return new JobFacts(key, id, attempt, node, user, uid, queue, other, slots, mode, started, labels);
    }

    public @Nullable Asked asked() {
        return origin == null ? null : origin.asked();
    }

    public JobFacts startedAt(Instant date) {
        return new JobFacts(key, id, attempt, node, user, uid, queue, origin, slots, mode, date, labels);
    }

    public boolean isFrom(Scheduler scheduler) {
        return origin != null && origin.scheduler() == scheduler;
    }

    /** Whether the name is the job's id, or its scheduler's id for the job. */
    public boolean isCalled(JobId name) {
        return id.equals(name) || (origin != null && origin.nativeId().equals(name));
    }

    /** The ids by which users can look up the job's record: its own, its array's and its scheduler's. */
    public Set<JobId> names() {
        Set<JobId> names = new LinkedHashSet<>(List.of(id));
        id.array().ifPresent(names::add);
        if (origin != null) {
            names.add(origin.nativeId());
        }
        return names;
    }

    /** Null unless the job is known to have several nodes. */
    public @Nullable Spread spread() {
        return origin == null ? null : origin.spread();
    }

    /** A value from the scheduler's context. {@link Origin} lists the keys. */
    public Optional<String> context(String key) {
        return Optional.ofNullable(origin == null ? null : origin.context().get(key));
    }

    /** Whether the job also runs elsewhere: it has several nodes, or is one part of a heterogeneous job. */
    public boolean isOnePart() {
        return spread() != null || (origin != null && id.text().contains("+"));
    }

    /** Whether the scheduler starts several tasks on the job's slots. */
    public boolean hasSeveralTasks() {
        return origin != null && "0".equals(origin.context().get(Origin.THREADS));
    }
}
