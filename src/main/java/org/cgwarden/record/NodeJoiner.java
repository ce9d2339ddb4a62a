package org.cgwarden.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Ints;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.listing.JobCounter;
import org.jspecify.annotations.Nullable;

/**
 * Sorts records into jobs, and keeps only their bookmarks in memory. Records are one job if they have the same id,
 * owner and attempt, come from different nodes, and ran at about the same time. The time matters because schedulers
 * reuse ids.
 */
public final class NodeJoiner {
    /** Beyond this many records the oldest are dropped. */
    public static final int CAPACITY = 50_000;

    private static final int BYTES_PER_PART = 320;

    /** The bytes that a decoded record takes for each of its values, beyond the value's text. */
    private static final int BYTES_PER_VALUE = 32;

    /** An attempt that is dated more than this before a lower one belongs to an earlier job with the same id. */
    private static final long LONGEST_SETBACK_MILLIS = Duration.ofDays(30).toMillis();

    /**
     * Stands for the end of a job that still runs on this node. It is later than any date that a wrong clock can give.
     */
    private static final Instant STILL_RUNS = Instant.ofEpochMilli(Long.MAX_VALUE / 2);

    private final Queue<Part> parts = new PriorityQueue<>(Comparator.comparingLong(Part::ended));
    private final Interner<String> nodes = Interners.newStrongInterner();
    private final Query query;
    private boolean overflowed;

    public interface Visitor {
        /** If the job still runs on other nodes, {@code asOf} is when the oldest of their figures were sent. */
        void visit(WholeJob job, @Nullable Instant asOf);
    }

    /**
     * One node's record.
     *
     * @param name a hash of the job's id and owner
     * @param attempt the attempt's number, or else a negative hash of it
     */
    private record Part(
            long name,
            int attempt,
            String node,
            long started,
            long ended,
            long order,
            StoredRecord.Bookmark bookmark) {}

    /** One attempt of a job, on all of its nodes. */
    private record Run(long name, int attempt, long ended, List<Part> parts) {}

    public NodeJoiner(Query query) {
        this.query = query;
    }

    public void add(StoredRecord stored) {
        stored.record().ifPresent(record -> add(record, stored));
    }

    /** {@code record} is what {@code stored} holds. */
    public void add(JobRecord record, StoredRecord stored) {
        JobFacts job = record.facts();
        Instant ended = Objects.requireNonNullElseGet(
                record.ended(),
                () -> Objects.requireNonNullElse(stored.bookmark().asOf(), STILL_RUNS));
        String attempt = String.valueOf(job.attempt());
        parts.add(new Part(
                Hashing.farmHashFingerprint64()
                        .hashString(job.id() + " " + job.uid(), UTF_8)
                        .asLong(),
                Objects.requireNonNullElse(Ints.tryParse(attempt), attempt.hashCode() | Integer.MIN_VALUE),
                nodes.intern(job.node()),
                job.started().toEpochMilli(),
                ended.toEpochMilli(),
                stored.order(),
                stored.bookmark()));
        if (parts.size() > CAPACITY) {
            parts.remove();
            overflowed = true;
        } else {
            query.reserve(BYTES_PER_PART);
        }
    }

    public boolean isEmpty() {
        return parts.isEmpty();
    }

    /** Forgets the records, and gives their memory back to the query. */
    public void release() {
        query.reserve((long) -BYTES_PER_PART * parts.size());
        parts.clear();
    }

    public boolean overflowed() {
        return overflowed;
    }

    /** Visits each attempt, in the order in which they ended. */
    public void forEachJob(Visitor visitor) {
        runs().forEach(run -> visit(run, visitor));
    }

    /** Finds the wanted attempts that ended last, oldest first. Each is read again when it is given to a visitor. */
    List<Consumer<Visitor>> last(int count, Predicate<WholeJob> wanted) {
        Queue<Consumer<Visitor>> last = EvictingQueue.create(count);
        for (Run run : runs()) {
            visit(run, (job, asOf) -> {
                if (wanted.test(job)) {
                    last.add(visitor -> visit(run, visitor));
                }
            });
        }
        return List.copyOf(last);
    }

    /**
     * Visits only the last attempt under each id. Clocks can be set back, so it goes first by the order in which a node
     * wrote the records, then by the attempts' numbers, and last by the dates.
     */
    public void forEachLastAttempt(Visitor visitor) {
        Map<Long, Run> last = new HashMap<>();
        Map<Long, Integer> lowestAttempt = new HashMap<>();
        List<Run> runs = runs();
        for (Run run : runs) {
            Run rival = last.get(run.name());
            if (rival == null || !cameBefore(run, rival, lowestAttempt.getOrDefault(run.name(), 0))) {
                last.put(run.name(), run);
                lowestAttempt.merge(run.name(), run.attempt(), Math::min);
            }
        }
        runs.stream().filter(run -> run.equals(last.get(run.name()))).forEach(run -> visit(run, visitor));
    }

    /** Whether {@code run} really came first, although {@code rival} has the earlier date. */
    private static boolean cameBefore(Run run, Run rival, int lowestAttemptSoFar) {
        for (Part part : run.parts()) {
            for (Part other : rival.parts()) {
                if (part.node().equals(other.node()) && part.order() != other.order()) {
                    return part.order() < other.order();
                }
            }
        }
        // Attempt 1 always follows an attempt 0. If no attempt 0 has an earlier date, the clock was set back, and the
        // attempt 0 with the later date came first.
        return run.attempt() >= 0
                && run.attempt() < rival.attempt()
                && lowestAttemptSoFar == rival.attempt()
                && run.ended() - rival.ended() <= LONGEST_SETBACK_MILLIS;
    }

    /** In the order in which they ended. */
    private List<Run> runs() {
        List<Part> sorted = new ArrayList<>(parts);
        sorted.sort(Comparator.comparingLong(Part::name)
                .thenComparingInt(Part::attempt)
                .thenComparingLong(Part::started));
        List<Run> runs = new ArrayList<>();
        for (int first = 0, next = 0; first < sorted.size(); first = next) {
            Part head = sorted.get(first);
            Set<String> seen = new HashSet<>();
            long ended = Math.max(head.started(), head.ended());
            while (next < sorted.size()
                    && belongs(sorted.get(next), head, ended)
                    && seen.add(sorted.get(next).node())) {
                ended = Math.max(ended, sorted.get(next++).ended());
            }
            runs.add(new Run(head.name(), head.attempt(), ended, sorted.subList(first, next)));
        }
        runs.sort(Comparator.comparingLong(Run::ended));
        return runs;
    }

    private static boolean belongs(Part part, Part head, long ended) {
        return part.name() == head.name()
                && part.attempt() == head.attempt()
                && part.started() <= ended + JobCounter.SLACK_MILLIS;
    }

    private void visit(Run run, Visitor visitor) {
        List<JobRecord> records = new ArrayList<>();
        Instant oldest = null;
        long reserved = 0;
        for (Part part : run.parts()) {
            Optional<JobRecord> record = part.bookmark().read();
            if (record.isPresent() && !records.isEmpty()) {
                String json = RecordJson.toJson(record.get());
                int bytes =
                        json.length() + BYTES_PER_VALUE * CharMatcher.is(',').countIn(json);
                query.reserve(bytes);
                reserved += bytes;
            }
            record.ifPresent(records::add);
            Instant asOf = part.bookmark().asOf();
            oldest = asOf != null && (oldest == null || asOf.isBefore(oldest)) ? asOf : oldest;
        }
        if (!records.isEmpty()) {
            visitor.visit(WholeJob.of(records), oldest);
        }
        query.reserve(-reserved);
    }
}
