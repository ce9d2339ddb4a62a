package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;

/** The jobs that the agent holds, oldest first. Only the event thread touches it, except to read facts. */
@Singleton
public final class JobTable {
    private final Map<JobKey, JobEntry> byKey = new LinkedHashMap<>();
    private final Map<JobId, JobEntry> byId = new HashMap<>();
    private final Map<JobId, JobEntry> byNativeId = new LinkedHashMap<>();
    private final Map<JobKey, JobFacts> facts = new ConcurrentHashMap<>();

    @Inject
    public JobTable() {}

    void add(JobEntry entry) {
        JobFacts job = entry.job.facts();
        byKey.put(job.key(), entry);
        facts.put(job.key(), job);
        // A job that is taken over late may have been followed by a new attempt.
        byId.merge(job.id(), entry, JobTable::later);
        if (job.origin() != null) {
            byNativeId.merge(job.origin().nativeId(), entry, JobTable::later);
        }
    }

    private static JobEntry later(JobEntry old, JobEntry added) {
        return old.job.isOpen() && old.job.startedAt().exceeds(added.job.startedAt()) ? old : added;
    }

    void remove(JobEntry entry) {
        JobFacts job = entry.job.facts();
        byKey.remove(job.key());
        facts.remove(job.key());
        byId.remove(job.id(), entry);
        if (job.origin() != null) {
            byNativeId.remove(job.origin().nativeId(), entry);
        }
    }

    Optional<JobFacts> factsOf(JobKey key) {
        return Optional.ofNullable(facts.get(key));
    }

    Optional<JobEntry> find(JobKey key) {
        return Optional.ofNullable(byKey.get(key));
    }

    /** The latest attempt, by the job's id or its scheduler's. */
    Optional<JobEntry> find(JobId id) {
        return Optional.ofNullable(byId.get(id)).or(() -> findNative(id));
    }

    Optional<JobEntry> findNative(JobId id) {
        return Optional.ofNullable(byNativeId.get(id));
    }

    /** The latest attempt of each job that came from a scheduler. */
    List<JobEntry> scheduled() {
        return List.copyOf(byNativeId.values());
    }

    List<JobEntry> all() {
        return List.copyOf(byKey.values());
    }

    int size() {
        return byKey.size();
    }

    public boolean isEmpty() {
        return byKey.isEmpty();
    }

    public Stream<Job> jobs() {
        return byKey.values().stream().map(entry -> entry.job);
    }
}
