package org.cgwarden.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.hash.Hashing;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Consumer;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Uid;

/**
 * Sorts records into jobs, holding only bookmarks. Records are one job if they have the same id, owner and attempt,
 * come from different nodes, and ran at about the same time: ids are used again.
 */
public final class NodeJoiner {
    /** Beyond this many records the oldest are dropped, which bounds the memory at about 7 MiB. */
    public static final int CAPACITY = 50_000;

    private static final int FEW = 2000;
    private static final long SLACK_MILLIS = Duration.ofMinutes(10).toMillis();

    private final Queue<Part> parts = new PriorityQueue<>(Comparator.comparingLong(Part::ended));
    private final Interner<String> nodes = Interners.newStrongInterner();
    private final Runnable growing;
    private boolean overflowed;

    private record Part(long name, int attempt, String node, long started, long ended, Bookmark bookmark) {}

    /** Tells {@code growing} when it is about to take more than a little memory. */
    NodeJoiner(Runnable growing) {
        this.growing = growing;
    }

    /** The same for all records of a job, and next to never for two ids or owners. */
    public static long name(String id, Uid owner) {
        return Hashing.farmHashFingerprint64()
                .hashString(id + " " + owner, UTF_8)
                .asLong();
    }

    public void add(JobRecord record, Bookmark bookmark) {
        if (parts.size() == FEW) {
            growing.run();
        }
        JobFacts job = record.facts();
        Instant ended = Objects.requireNonNullElseGet(
                record.ended(), () -> Objects.requireNonNullElseGet(bookmark.asOf(), Instant::now));
        parts.add(new Part(
                name(job.id().text(), job.uid()),
                Objects.hashCode(job.attempt()),
                nodes.intern(job.node()),
                job.started().toEpochMilli(),
                ended.toEpochMilli(),
                bookmark));
        if (parts.size() > CAPACITY) {
            parts.remove();
            overflowed = true;
        }
    }

    public boolean isEmpty() {
        return parts.isEmpty();
    }

    public boolean overflowed() {
        return overflowed;
    }

    /** Visits each job's records, in the order in which the jobs ended. */
    public void forEachJob(Consumer<List<JobRecord>> visitor) {
        visit(jobs(), visitor);
    }

    /** Visits only the last attempt under each id. */
    public void forEachLastAttempt(Consumer<List<JobRecord>> visitor) {
        Map<Long, List<Part>> last = new LinkedHashMap<>();
        jobs().forEach(job -> last.put(job.get(0).name(), job));
        visit(new ArrayList<>(last.values()), visitor);
    }

    private List<List<Part>> jobs() {
        List<Part> sorted = new ArrayList<>(parts);
        sorted.sort(Comparator.comparingLong(Part::name).thenComparingLong(Part::started));
        List<List<Part>> jobs = new ArrayList<>();
        int first = 0;
        for (int next = 1; next <= sorted.size(); next++) {
            if (next == sorted.size() || !belongs(sorted.get(next), sorted.subList(first, next))) {
                jobs.add(List.copyOf(sorted.subList(first, next)));
                first = next;
            }
        }
        return jobs;
    }

    private static boolean belongs(Part part, List<Part> job) {
        return part.name() == job.get(0).name()
                && part.attempt() == job.get(0).attempt()
                && part.started() <= end(job) + SLACK_MILLIS
                && job.stream().noneMatch(other -> other.node().equals(part.node()));
    }

    private static long end(List<Part> job) {
        long end = Long.MIN_VALUE;
        for (Part part : job) {
            end = Math.max(end, part.ended());
        }
        return end;
    }

    private static void visit(List<List<Part>> jobs, Consumer<List<JobRecord>> visitor) {
        jobs.sort(Comparator.comparingLong(NodeJoiner::end));
        for (List<Part> job : jobs) {
            List<JobRecord> records = new ArrayList<>();
            job.forEach(part -> part.bookmark().read().ifPresent(records::add));
            if (!records.isEmpty()) {
                visitor.accept(records);
            }
        }
    }
}
