package org.cgwarden.record;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Uid;
import org.jspecify.annotations.Nullable;

/** The ended jobs that one caller may see, in this node's history and in the archive. Each is visited once. */
public final class Records implements AutoCloseable {
    /** The heap is the whole process's, and owners' questions together must not exhaust it. */
    private static final Semaphore LONG_LISTS = new Semaphore(2);

    private final AtomicBoolean holdsLongList = new AtomicBoolean();
    private final List<JobRecord> waiting;
    private final History.Snapshot local;
    private final @Nullable ArchiveReader archive;
    private final @Nullable Uid onlyOwner;

    /** {@code waiting} are records that were not in the history a moment ago. With no owner it shows everybody's. */
    public Records(List<JobRecord> waiting, History history, @Nullable Path archiveDir, @Nullable Uid onlyOwner) {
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
            throw unreadable(e);
        }
        this.local = opened == null ? new History.Snapshot(List.of()) : opened;

        this.archive = archiveDir == null ? null : new ArchiveReader(archiveDir, onlyOwner);
        this.onlyOwner = onlyOwner;
    }

    /** The newest wanted record in this node's history that may be that job's. */
    public Optional<JobRecord> latestHere(JobId name, Predicate<JobRecord> wanted) {
        try {
            return local.findLast(RecordFile.needle(name) + '"', record -> isVisible(record) && wanted.test(record));
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    /** Visits the records of a job or of an array's tasks, and perhaps a few others. */
    public void find(JobId name, BiConsumer<JobRecord, Bookmark> visitor) {
        BiConsumer<JobRecord, Bookmark> others = scanHere(RecordFile.needle(name), visitor);
        if (archive != null) {
            archive.find(name, others);
        }
    }

    /** Visits this node's records, oldest first, then at least those that were archived from that time on. */
    public void scan(Instant since, BiConsumer<JobRecord, Bookmark> visitor) {
        BiConsumer<JobRecord, Bookmark> others = scanHere("", visitor);
        if (archive != null) {
            archive.scan(since, others);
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
        return archive == null ? Optional.empty() : archive.problem();
    }

    /** Whether this node has any history to show when the archive fails. */
    public boolean hasHistoryHere() {
        return !local.newestFirst().isEmpty();
    }

    /** Returns the visitor for the archive, which passes over the copies of what was visited here. */
    private BiConsumer<JobRecord, Bookmark> scanHere(String needle, BiConsumer<JobRecord, Bookmark> visitor) {
        LongStream.Builder keys = LongStream.builder();
        Map<JobKey, JobRecord> unwritten = new LinkedHashMap<>(
                Maps.uniqueIndex(waiting, record -> record.facts().key()));
        try {
            for (RecordFile file : Lists.reverse(local.newestFirst())) {
                file.scan(0, Long.MAX_VALUE, needle, RecordFile.AtGap.SKIP, (line, record) -> {
                    unwritten.remove(record.facts().key());
                    if (isVisible(record)) {
                        visitor.accept(record, () -> read(file, line));
                        if (archive != null) {
                            keys.add(number(record));
                        }
                    }
                });
            }
        } catch (IOException e) {
            throw unreadable(e);
        }
        unwritten.values().stream().filter(this::isVisible).forEach(record -> {
            visitor.accept(record, () -> Optional.of(record));
            keys.add(number(record));
        });
        long[] seen = keys.build().sorted().toArray();
        return (record, bookmark) -> {
            if (Arrays.binarySearch(seen, number(record)) < 0) {
                visitor.accept(record, bookmark);
            }
        };
    }

    private boolean isVisible(JobRecord record) {
        return onlyOwner == null || onlyOwner.equals(record.facts().uid());
    }

    private static long number(JobRecord record) {
        return HexFormat.fromHexDigitsToLong(record.facts().key().hex());
    }

    private static Optional<JobRecord> read(RecordFile file, RecordFile.Line line) {
        try {
            return file.read(line);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private static Refusal unreadable(IOException e) {
        return Refusal.ofNode(
                "cannot read the history (" + FileFaults.withFile(e) + "): check agent.state-dir and its disk", e);
    }

    @Override
    public void close() {
        if (holdsLongList.getAndSet(false)) {
            LONG_LISTS.release();
        }
        if (archive != null) {
            archive.close();
        }
        try {
            local.close();
        } catch (IOException e) {
            throw unreadable(e);
        }
    }
}
