package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.Span;

/** The jobs that the agent holds, oldest first. Only the event thread touches it, except to read facts. */
@Singleton
final class JobTable {
    private final Map<JobKey, Job> byKey = new LinkedHashMap<>();
    private final Map<JobId, Job> byId = new HashMap<>();
    private final Map<JobId, Job> byNativeId = new HashMap<>();
    private final Map<JobKey, JobFacts> facts = new ConcurrentHashMap<>();

    private Span lastRemoval = Monotonic.now();

    @Inject
    JobTable() {}

    void add(Job job) {
        byKey.put(job.facts.key(), job);
        facts.put(job.facts.key(), job.facts);
        byId.put(job.facts.id(), job);
        if (job.facts.origin() != null) {
            byNativeId.put(job.facts.origin().nativeId(), job);
        }
    }

    void remove(Job job) {
        lastRemoval = Monotonic.now();
        byKey.remove(job.facts.key());
        facts.remove(job.facts.key());
        byId.remove(job.facts.id(), job);
        if (job.facts.origin() != null) {
            byNativeId.remove(job.facts.origin().nativeId(), job);
        }
    }

    Optional<JobFacts> factsOf(JobKey key) {
        return Optional.ofNullable(facts.get(key));
    }

    Optional<Job> find(JobKey key) {
        return Optional.ofNullable(byKey.get(key));
    }

    /** The latest attempt, by the job's id or its scheduler's. */
    Optional<Job> find(JobId id) {
        return Optional.ofNullable(byId.getOrDefault(id, byNativeId.get(id)));
    }

    /** A live view. */
    Collection<Job> all() {
        return Collections.unmodifiableCollection(byKey.values());
    }

    Span emptyFor() {
        return byKey.isEmpty() ? Monotonic.since(lastRemoval) : Span.ZERO;
    }
}
