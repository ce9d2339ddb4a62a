package org.cgwarden.record;

import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Lists;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.archive.ArchiveReader;
import org.cgwarden.record.database.DatabaseReader;
import org.cgwarden.record.history.History;
import org.cgwarden.record.history.HistoryReader;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.listing.WasteSummary;
import org.jspecify.annotations.Nullable;

/**
 * Answers one command from this node's history, and from the database or the archive. If both stores have a record,
 * only the history's copy counts.
 */
public final class Records implements AutoCloseable {
    private static final int BYTES_PER_KEY = 16;
    private static final int BYTES_PER_ID = 160;

    private final Query query;
    private final HistoryReader here;
    private final @Nullable RecordStore shared;

    /**
     * {@code waiting} are records that had not reached the history a moment ago. With no owner, everybody's records are
     * shown. The database takes the archive's place, but only in a process of root's.
     */
    public Records(
            List<JobRecord> waiting,
            History history,
            @Nullable Path archiveDir,
            Settings.@Nullable Database database,
            @Nullable Uid onlyOwner) {
        query = new Query(onlyOwner);
        if (database != null && Uncheck.get(Inode::self).isRoot()) {
            shared = new DatabaseReader(database, query);
        } else if (database != null && archiveDir == null) {
            throw Refusal.ofNode(
                    "no agent listens, and only root can read the database: ask on a login node whose agent runs");
        } else {
            shared = archiveDir == null ? null : new ArchiveReader(archiveDir, query);
        }
        here = new HistoryReader(history, waiting, shared != null, query);
    }

    public Query query() {
        return query;
    }

    /** Why the answer may lack records, for the caller. */
    public List<String> warnings() {
        return Stream.concat(
                        query.failure().map(failure -> failure + ": records may be missing").stream(),
                        query.omission().stream())
                .toList();
    }

    /** The newest wanted record of this node that has that id, or that id of its scheduler's. */
    public Optional<JobRecord> latestHere(JobId name, Predicate<JobRecord> wanted) {
        return here.latest(name, wanted);
    }

    /** Visits the records of a job or of an array's tasks. The database has running ones too. */
    public void find(JobId name, Consumer<StoredRecord> visitor) {
        long[] seen = listHere(Selection.of(name), visitor);
        if (shared != null) {
            shared.find(name, except(seen, visitor));
        }
    }

    /**
     * Adds up the ended jobs. If this node's {@code running} jobs are given, it adds those too, and the running jobs in
     * the database. List them before making this object, or a job that ends meanwhile is missed.
     */
    public void sumUp(Selection wanted, @Nullable List<JobRecord> running, WasteSummary summary) {
        if (shared != null) {
            summary.expectSeveralNodes();
        }
        Set<Long> keys = new HashSet<>();
        Set<String> ids = new HashSet<>();
        Consumer<StoredRecord> add = job -> {
            job.addTo(summary);
            if (shared != null || running != null) {
                keys.add(job.fields().key());
                ids.add(job.fields().id());
                query.reserve(BYTES_PER_ID);
            }
        };
        here.list(wanted, add);
        if (running != null) {
            Predicate<SearchFields> isNew = job -> wanted.test(job) && !keys.contains(job.key());
            forEachRunning(running, isNew, add);
        }
        if (shared != null) {
            shared.sumUp(wanted, keys.stream().mapToLong(key -> key).sorted().toArray(), ids, summary);
        }
        summary.finish();
        refuseIfBlind(summary.isEmpty());
    }

    /** Visits this node's running jobs, which the caller gives, and those that the database shows. */
    public void forEachRunning(
            List<JobRecord> runningHere, Predicate<SearchFields> wanted, Consumer<StoredRecord> visitor) {
        Consumer<StoredRecord> chosen = job -> {
            boolean visible = query.onlyOwner() == null || job.fields().uid().equals(query.onlyOwner());
            if (visible && wanted.test(job.fields())) {
                visitor.accept(job);
            }
        };
        Instant now = Instant.now();
        runningHere.forEach(job -> chosen.accept(StoredRecord.running(job, now)));
        if (shared != null) {
            shared.listRunning(chosen);
        }
    }

    /** Visits the chosen jobs, oldest first. Returns false if there were too many, and the oldest are left out. */
    public boolean forEachJob(Selection wanted, Consumer<WholeJob> visitor) {
        if (shared == null) {
            here.list(wanted, job -> job.record().ifPresent(record -> visitor.accept(WholeJob.of(List.of(record)))));
            return true;
        }
        NodeJoiner joiner = new NodeJoiner(query);
        // A filter may match only one node's record of a job. A second search then finds the job's other nodes.
        Selection scope = wanted.tellsNodesApart() ? wanted.allNodesOf(Set.copyOf(newestIds(wanted, shared))) : wanted;
        if (!wanted.tellsNodesApart() || !scope.ids().isEmpty()) {
            shared.list(scope, except(listHere(scope, joiner::add), joiner::add));
        }
        refuseIfBlind(joiner.isEmpty());
        joiner.forEachJob((job, asOf) -> {
            if (wanted.test(SearchFields.of(job.record()))) {
                visitor.accept(job);
            }
        });
        return !joiner.overflowed();
    }

    /** Visits the chosen jobs that ended last, oldest first. */
    public void forEachLastJob(Selection wanted, int count, Consumer<WholeJob> visitor) {
        if (shared == null) {
            query.reserve((long) BYTES_PER_ID * count);
            Queue<StoredRecord.Bookmark> last = EvictingQueue.create(count);
            here.list(wanted, job -> last.add(job.bookmark()));
            last.forEach(job -> job.read().ifPresent(record -> visitor.accept(WholeJob.of(List.of(record)))));
            return;
        }
        List<String> ids = newestIds(wanted, shared);
        List<Consumer<NodeJoiner.Visitor>> last = List.of();
        // A whole job can fail a filter that one of its nodes passed. Too few jobs are then left, so look further back.
        for (int taken = 0; last.size() < count && taken < ids.size(); ) {
            taken = Math.min(ids.size(), Math.max(count, 4 * taken));
            Selection scope = wanted.allNodesOf(Set.copyOf(ids.subList(0, taken)));
            NodeJoiner joiner = new NodeJoiner(query);
            shared.list(scope, except(listHere(scope, joiner::add), joiner::add));
            last = joiner.last(count, job -> wanted.test(SearchFields.of(job.record())));
        }
        refuseIfBlind(last.isEmpty());
        last.forEach(job -> job.accept((whole, asOf) -> visitor.accept(whole)));
    }

    /**
     * The ids of the chosen records, newest first. It reads one record more than a list holds, so that an overflow
     * shows.
     */
    private List<String> newestIds(Selection wanted, RecordStore other) {
        List<Map.Entry<String, Instant>> all = new ArrayList<>();
        for (RecordStore store : List.of(other, here)) {
            Queue<Map.Entry<String, Instant>> newest = new PriorityQueue<>(Map.Entry.comparingByValue());
            store.listIds(wanted, (id, ended) -> {
                newest.add(Map.entry(id, ended));
                if (newest.size() > NodeJoiner.CAPACITY + 1) {
                    newest.remove();
                } else {
                    query.reserve(BYTES_PER_ID);
                }
            });
            all.addAll(newest);
        }
        all.sort(Map.Entry.comparingByValue());
        return Lists.reverse(all).stream().map(Map.Entry::getKey).distinct().toList();
    }

    /** Returns the sorted keys of the visited records, if there is a shared store that may have copies of them. */
    private long[] listHere(Selection wanted, Consumer<StoredRecord> visitor) {
        LongStream.Builder keys = LongStream.builder();
        here.list(wanted, job -> {
            visitor.accept(job);
            if (shared != null) {
                query.reserve(BYTES_PER_KEY);
                keys.add(job.fields().key());
            }
        });
        return keys.build().sorted().toArray();
    }

    private static Consumer<StoredRecord> except(long[] keys, Consumer<StoredRecord> visitor) {
        return job -> {
            if (Arrays.binarySearch(keys, job.fields().key()) < 0) {
                visitor.accept(job);
            }
        };
    }

    /** If no store could be read, an empty answer would wrongly say that there were no jobs. */
    private void refuseIfBlind(boolean foundNothing) {
        if (foundNothing && query.failure().isPresent() && !here.hasFiles()) {
            throw Refusal.ofNode(query.failure().get() + ": try again later, or check the settings under history");
        }
    }

    @Override
    public void close() {
        query.close();
        here.close();
        if (shared != null) {
            shared.close();
        }
    }
}
