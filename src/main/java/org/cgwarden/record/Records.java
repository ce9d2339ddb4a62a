package org.cgwarden.record;

import com.google.common.collect.Maps;
import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnels;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.apache.commons.io.function.Uncheck;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Inode;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Uid;
import org.cgwarden.record.archive.ArchiveReader;
import org.cgwarden.record.database.DatabaseReader;
import org.cgwarden.record.history.History;
import org.cgwarden.report.WasteSummary;
import org.jspecify.annotations.Nullable;

/** The jobs that one caller may see, in this node's history and in the database or the archive. Each is visited once. */
public final class Records implements AutoCloseable {
    /** The heap is the whole process's, and owners' questions together must not exhaust it. */
    private static final Semaphore LONG_LISTS = new Semaphore(2);

    /** How much earlier than the rest a job's first node may have ended, and still be joined under --since. */
    private static final Duration NODES_APART = Duration.ofDays(7);

    /** The file server's clock may be behind. */
    private static final Duration CLOCKS_APART = Duration.ofHours(1);

    private final AtomicBoolean holdsLongList = new AtomicBoolean();
    private final List<JobRecord> waiting;
    private final History.Snapshot local;
    private final @Nullable ArchiveReader archive;
    private final @Nullable DatabaseReader database;
    private final @Nullable Uid onlyOwner;

    /**
     * {@code waiting} are records that were not in the history a moment ago. With no owner it shows everybody's. The
     * database takes the archive's place, but only in a process of root's.
     */
    public Records(
            List<JobRecord> waiting,
            History history,
            @Nullable Path archiveDir,
            Settings.@Nullable Database shared,
            @Nullable Uid onlyOwner) {
        Settings.Database usable = shared != null && Uncheck.get(Inode::self).isRoot() ? shared : null;
        if (shared != null && usable == null && archiveDir == null) {
            throw Refusal.ofNode(
                    "no agent listens, and only root can read the database: ask on a login node whose agent runs");
        }
        this.waiting = waiting;
        History.Snapshot opened = null;
        try {
            opened = history.snapshot();
        } catch (AccessDeniedException e) {
            if (archiveDir == null) {
                throw Refusal.ofNode(
                        "no agent listens, and only root can read this node's history: ask on the job's node while its"
                                + " agent runs, or use the archive that history.archive-dir names",
                        e);
            }
        } catch (IOException e) {
            throw History.unreadable(e);
        }
        this.local = opened == null ? new History.Snapshot(List.of()) : opened;

        this.database = usable == null ? null : new DatabaseReader(usable, onlyOwner);
        this.archive = archiveDir == null || usable != null ? null : new ArchiveReader(archiveDir, onlyOwner);
        this.onlyOwner = onlyOwner;
    }

    /** The newest wanted record in this node's history that has that id, or that id of its scheduler's. */
    public Optional<JobRecord> latestHere(JobId name, Predicate<JobRecord> wanted) {
        try {
            return local.latest(name, record -> isVisible(record.facts().uid()) && wanted.test(record));
        } catch (IOException e) {
            throw History.unreadable(e);
        }
    }

    /** Visits the records of a job or of an array's tasks, and perhaps a few others. The database has running ones too. */
    public void find(JobId name, BiConsumer<JobRecord, Bookmark> visitor) {
        BiConsumer<JobRecord, Bookmark> others = scanHere(name, decoding(visitor));
        if (database != null) {
            database.find(name, others);
        } else if (archive != null) {
            archive.find(name, others);
        }
    }

    /** Visits the chosen records of this node, oldest first, and then those of the archive. */
    public void visitFiles(Selection wanted, Consumer<JobRecord> visitor) {
        visitChosen(wanted, job -> job.record().ifPresent(visitor));
    }

    private void visitChosen(Selection wanted, Consumer<Listed> visitor) {
        visitFiles(wanted, CLOCKS_APART, wanted::test, visitor);
    }

    private static Consumer<Listed> decoding(BiConsumer<JobRecord, Bookmark> visitor) {
        return job -> job.record().ifPresent(record -> visitor.accept(record, job.bookmark()));
    }

    public void sumUp(Selection wanted, WasteSummary summary) {
        LongStream.Builder counted = LongStream.builder();
        visitChosen(wanted, job -> {
            job.addTo(summary);
            if (database != null) {
                counted.add(job.digest().key());
            }
        });
        if (database != null) {
            database.sumUp(wanted, counted.build().toArray(), summary);
        }
    }

    /** Every node's record of the jobs that may be chosen as a whole. Its bookmarks are good until this is closed. */
    public NodeJoiner join(Selection wanted) {
        NodeJoiner joiner = joiner();
        Predicate<Digest> mayBelong = wanted::test;
        // One node's record chooses a job, and a second look finds the others. The caller drops a false hit.
        BloomFilter<Long> chosen =
                BloomFilter.create(Funnels.longFunnel(), wanted.tellsNodesApart() ? 4 * NodeJoiner.CAPACITY : 1, 1e-4);
        Set<String> chosenHere = new HashSet<>();
        if (wanted.tellsNodesApart()) {
            visitChosen(wanted, job -> {
                chosen.put(NodeJoiner.name(job.digest().id(), job.digest().uid()));
                if (database != null) {
                    chosenHere.add(job.digest().id());
                }
            });
            mayBelong = job -> chosen.mightContain(NodeJoiner.name(job.id(), job.uid()));
        }
        if (database != null) {
            LongStream.Builder keys = LongStream.builder();
            BiConsumer<JobRecord, Bookmark> add = (job, bookmark) -> {
                keys.add(job.facts().key().number());
                chosen.put(NodeJoiner.name(job.facts().id().text(), job.facts().uid()));
                joiner.add(job, bookmark);
            };
            if (wanted.tellsNodesApart()) {
                database.listWithOtherNodes(wanted, chosenHere, wanted.sinceLess(NODES_APART), add);
            } else {
                database.list(wanted, add);
            }
            long[] seen = keys.build().sorted().toArray();
            mayBelong = mayBelong.and(job -> Arrays.binarySearch(seen, job.key()) < 0);
        }
        visitFiles(wanted, NODES_APART, mayBelong, decoding(joiner::add));
        return joiner;
    }

    /** The selection only narrows the search, to one job or to what was archived from {@code margin} before it on. */
    private void visitFiles(Selection scope, Duration margin, Predicate<Digest> wanted, Consumer<Listed> visitor) {
        JobId job = scope.job();
        BiConsumer<JobRecord, Bookmark> others = scanHere(job, record -> {
            if (wanted.test(record.digest())) {
                visitor.accept(record);
            }
        });
        if (archive != null && job == null) {
            archive.scan(scope.sinceLess(margin), others);
        } else if (archive != null && job != null) {
            archive.find(job, others);
        }
    }

    /** Its bookmarks are good until this is closed. */
    public NodeJoiner joiner() {
        return new NodeJoiner(() -> {
            if (onlyOwner != null && !holdsLongList.get()) {
                if (!LONG_LISTS.tryAcquire()) {
                    throw Refusal.ofNode("the agent is busy with other long lists: try again, or ask on a login node");
                }
                holdsLongList.set(true);
            }
        });
    }

    /** Why records may be missing. */
    public Optional<String> problem() {
        if (database != null) {
            return database.problem();
        }
        return archive == null ? Optional.empty() : archive.problem();
    }

    /** Whether this node has any history to show when the shared store fails. */
    public boolean hasHistoryHere() {
        return !local.newestFirst().isEmpty();
    }

    /** Returns the visitor for the shared store, which passes over the copies of what was visited here. */
    private BiConsumer<JobRecord, Bookmark> scanHere(@Nullable JobId job, Consumer<Listed> visitor) {
        LongStream.Builder keys = LongStream.builder();
        Map<Long, JobRecord> unwritten = new LinkedHashMap<>(
                Maps.uniqueIndex(waiting, record -> record.facts().key().number()));
        Consumer<Listed> here = record -> {
            if (isVisible(record.digest().uid())) {
                visitor.accept(record);
                if (archive != null || database != null) {
                    keys.add(record.digest().key());
                }
            }
        };
        try {
            local.list(
                    job, here.andThen(record -> unwritten.remove(record.digest().key())));
        } catch (IOException e) {
            throw History.unreadable(e);
        }
        unwritten.values().forEach(record -> here.accept(new Listed(record, () -> Optional.of(record))));
        long[] seen = keys.build().toArray();
        Arrays.sort(seen);
        return (record, bookmark) -> {
            if (Arrays.binarySearch(seen, record.facts().key().number()) < 0) {
                visitor.accept(new Listed(record, bookmark));
            }
        };
    }

    private boolean isVisible(Uid owner) {
        return onlyOwner == null || onlyOwner.equals(owner);
    }

    @Override
    public void close() {
        if (holdsLongList.getAndSet(false)) {
            LONG_LISTS.release();
        }
        if (archive != null) {
            archive.close();
        }
        if (database != null) {
            database.close();
        }
        try {
            local.close();
        } catch (IOException e) {
            throw History.unreadable(e);
        }
    }
}
