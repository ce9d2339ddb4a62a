package org.cgwarden.cli.query;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.NodeJoiner;
import org.cgwarden.record.Records;
import org.cgwarden.record.StoredRecord;
import org.cgwarden.supervisor.LiveJobs;

/** Finds what one id means: a job with all its nodes, or an array. */
final class JobSearch {
    private final JobId id;
    private final Predicate<JobRecord> eligible;
    private final NodeJoiner named;
    private final NodeJoiner tasks;
    private final NodeJoiner aliased;

    /** {@code held} is the job of that id that this node's agent holds. */
    JobSearch(JobId id, Predicate<JobRecord> eligible, Optional<JobRecord> held, LiveJobs live, Records records) {
        this.id = id;
        this.eligible = eligible;
        named = new NodeJoiner(records.query());
        tasks = new NodeJoiner(records.query());
        aliased = new NodeJoiner(records.query());
        Map<Long, JobRecord> fresh = new HashMap<>();
        if (held.filter(job -> job.facts().id().equals(id)).isEmpty()) {
            live.running().forEach(job -> fresh.put(job.facts().key().number(), job));
        }
        held.ifPresent(job -> fresh.put(job.facts().key().number(), job));
        fresh.values().forEach(job -> sort(job, StoredRecord.held(job)));
        records.find(id, stored -> {
            if (!fresh.containsKey(stored.fields().key())) {
                stored.record().ifPresent(job -> sort(job, stored));
            }
        });
    }

    private void sort(JobRecord job, StoredRecord stored) {
        if (!eligible.test(job)) {
            return;
        }
        if (job.facts().id().equals(id)) {
            named.add(job, stored);
        } else if (job.facts().id().array().equals(Optional.of(id))) {
            tasks.add(job, stored);
        } else if (job.facts().isCalled(id)) {
            aliased.add(job, stored);
        }
    }

    /**
     * The tasks, if the id is an array's. One task of a Slurm array has the same id, but the id then means the array.
     */
    Optional<NodeJoiner> array() {
        return named.isEmpty() && !tasks.isEmpty() ? Optional.of(tasks) : Optional.empty();
    }

    /** Returns whether there was a job to visit. */
    boolean visitJob(NodeJoiner.Visitor visitor) {
        // Several owners may have had a job with this id. Take the last of those jobs.
        AtomicReference<Runnable> last = new AtomicReference<>();
        (named.isEmpty() ? aliased : named).forEachLastAttempt((job, asOf) -> last.set(() -> visitor.visit(job, asOf)));
        Optional<Runnable> visit = Optional.ofNullable(last.get());
        visit.ifPresent(Runnable::run);
        return visit.isPresent();
    }
}
