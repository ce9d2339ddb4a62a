package org.cgwarden.record.history;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Runnables;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOBiConsumer;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Uid;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.Listed;
import org.cgwarden.record.RecordFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** This node's ended jobs: {@code history.jsonl}, then the older {@code history.jsonl.1} to {@code .3}. */
public final class History {
    private static final int FILES = 4;
    private static final String KEY = "\"key\":\"";

    /** So much of a file, about 200 records, is indexed at a time. */
    private static final int BLOCK_BYTES = 512 << 10;

    private final Path stateDir;
    private final Size maxSize;
    private final int blockBytes;
    private final AtomicBoolean damageLogged = new AtomicBoolean();
    private final AtomicBoolean indexingAsked = new AtomicBoolean();
    private final AtomicBoolean repairAsked = new AtomicBoolean();
    private final AtomicBoolean indexingFails = new AtomicBoolean();
    private volatile @Nullable Executor indexer;

    /** The newest file before and after a run of changes that were all appends of ours, which leave its index true. */
    private FileStamp beforeAppends = FileStamp.MISSING;

    private FileStamp afterAppends = FileStamp.MISSING;

    public History(Path stateDir, Size maxSize) {
        this(stateDir, maxSize, BLOCK_BYTES);
    }

    History(Path stateDir, Size maxSize, int blockBytes) {
        this.stateDir = stateDir;
        this.maxSize = maxSize;
        this.blockBytes = blockBytes;
    }

    /** From now on the indexes are kept up, as records are added and as questions find them wanting. For one agent. */
    public void indexOn(Executor oneThread) {
        indexer = oneThread;
    }

    /** Adds the whole record or nothing, so a call that failed may be repeated. */
    public synchronized void append(JobRecord record) throws IOException {
        byte[] line = RecordFile.encode(record);
        FileStamp before = FileStamp.of(file(0));
        boolean full = before.size() > 0 && before.size() + line.length >= maxSize.bytes() / FILES;
        if (full) {
            rotate();
        }
        try (FileChannel file = GuardedFiles.openPrivate(file(0))) {
            RecordFile.writeWhole(file, line, RecordFile.mend(file));
        }
        noteAppend(full ? FileStamp.MISSING : before);
        if (full || before.size() / blockBytes != afterAppends.size() / blockBytes) {
            askForIndexing();
        }
    }

    private void noteAppend(FileStamp before) {
        try {
            FileStamp after = FileStamp.of(file(0));
            beforeAppends = before.size() == 0 ? after : unlessAppended(before);
            afterAppends = after;
        } catch (IOException e) {
            // The record is written, and must not be again. Readers will check the index.
            beforeAppends = FileStamp.MISSING;
            afterAppends = FileStamp.MISSING;
        }
    }

    private FileStamp unlessAppended(FileStamp stamp) {
        return stamp.equals(afterAppends) ? beforeAppends : stamp;
    }

    private void rotate() throws IOException {
        // A rotation that was cut short has left a gap, which saves the files beyond it from moving again.
        int gap = 1;
        while (gap < FILES - 1 && Files.exists(file(gap))) {
            gap++;
        }
        for (int age = gap; age > 0; age--) {
            Files.move(file(age - 1), file(age), StandardCopyOption.ATOMIC_MOVE);
        }
        // Files from the time of a larger maximum may not fit.
        long room = maxSize.bytes() - maxSize.bytes() / FILES;
        for (int age = 1; age < FILES; age++) {
            room -= file(age).toFile().length();
            if (room < 0 && age > 1) {
                Files.deleteIfExists(file(age));
            }
        }
    }

    /** Throws a {@link Refusal} if the history cannot be read. */
    public Optional<JobRecord> byKey(JobKey key) {
        try (Snapshot snapshot = snapshot()) {
            return snapshot.findLast(key.hex(), key.hex(), hasKey(key));
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private static Predicate<JobRecord> hasKey(JobKey key) {
        return record -> record.facts().key().equals(key);
    }

    /** The records of those jobs, in one pass that decodes no other. It starts no indexing: an agent is starting. */
    public Map<JobKey, JobRecord> byKeys(Set<JobKey> keys) throws IOException {
        Set<String> wanted = keys.stream().map(JobKey::hex).collect(Collectors.toSet());
        Map<JobKey, JobRecord> found = new HashMap<>();
        try (Snapshot snapshot = snapshot(Runnables.doNothing())) {
            for (HistoryFile file : snapshot.newestFirst()) {
                file.find(
                        wanted,
                        (window, from) -> indexOfKey(window, from, wanted),
                        listed -> listed.record()
                                .ifPresent(job -> found.put(job.facts().key(), job)));
            }
        }
        return found;
    }

    private static int indexOfKey(String window, int from, Set<String> wanted) {
        int at = window.indexOf(KEY, from);
        while (at >= 0
                && !wanted.contains(
                        window.substring(at + KEY.length(), Math.min(window.length(), at + KEY.length() + 16)))) {
            at = window.indexOf(KEY, at + 1);
        }
        return at;
    }

    /** The newest record with this id or this scheduler's id. Throws a {@link Refusal} if it cannot be read. */
    public Optional<JobRecord> latest(JobId id) {
        return latest(id, record -> true);
    }

    public Optional<JobRecord> latest(JobId id, Predicate<JobRecord> wanted) {
        try (Snapshot snapshot = snapshot()) {
            return snapshot.latest(id, wanted);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    /** Visits that user's records, oldest first. Appends go on meanwhile, and are not seen. */
    public void scan(Uid owner, Consumer<JobRecord> visitor) throws IOException {
        try (Snapshot snapshot = snapshot()) {
            snapshot.list(null, listed -> {
                if (listed.digest().uid().equals(owner)) {
                    listed.record().ifPresent(visitor);
                }
            });
        }
    }

    /** Visits the records that follow the one with that key, or all of them if there is none. */
    public void scanAfter(@Nullable JobKey key, IOConsumer<JobRecord> visitor) throws IOException {
        forEachFileAfter(
                key,
                (file, from) -> file.scan(
                        from,
                        Long.MAX_VALUE,
                        RecordFile.Needle.ANY,
                        RecordFile.AtGap.SKIP,
                        (line, record) -> visitor.accept(record)));
    }

    /** How many records {@link #scanAfter} would visit, without decoding them. */
    public long countAfter(@Nullable JobKey key) throws IOException {
        AtomicLong count = new AtomicLong();
        forEachFileAfter(key, (file, from) -> count.addAndGet(file.countLines(from)));
        return count.get();
    }

    private void forEachFileAfter(@Nullable JobKey key, IOBiConsumer<RecordFile, Long> reader) throws IOException {
        try (Snapshot snapshot = snapshot(Runnables.doNothing())) {
            List<HistoryFile> files = snapshot.newestFirst();
            int first = files.size() - 1;
            long from = 0;
            for (int age = 0; key != null && age < files.size(); age++) {
                Optional<RecordFile.Found> found = files.get(age).findLast(key.hex(), key.hex(), hasKey(key));
                if (found.isPresent()) {
                    first = age;
                    from = found.get().line().next();
                    break;
                }
            }
            for (int age = first; age >= 0; age--) {
                reader.accept(files.get(age).lines(), age == first ? from : 0);
            }
        }
    }

    public static Refusal unreadable(IOException e) {
        return Refusal.ofNode(
                "cannot read the history (" + FileFaults.withFile(e) + "): check agent.state-dir and its disk", e);
    }

    private void askForIndexing() {
        Executor thread = indexer;
        if (thread != null && !indexingAsked.getAndSet(true)) {
            thread.execute(this::updateIndexes);
        }
    }

    private void updateIndexes() {
        indexingAsked.set(false);
        boolean thoroughly = repairAsked.getAndSet(false);
        try (Snapshot snapshot = snapshot(Runnables.doNothing());
                DirectoryStream<Path> indexes = Files.newDirectoryStream(stateDir, HistoryIndex.PREFIX + "*")) {
            for (Path index : indexes) {
                if (snapshot.newestFirst().stream()
                        .noneMatch(file -> file.indexPath().equals(index))) {
                    Files.delete(index);
                }
            }
            for (HistoryFile file : snapshot.newestFirst()) {
                file.updateIndex(thoroughly);
            }
            indexingFails.set(false);
        } catch (IOException e) {
            if (!indexingFails.getAndSet(true)) {
                LoggerFactory.getLogger(History.class)
                        .warn("cannot index the history ({}): questions take longer", FileFaults.withFile(e));
            }
        }
    }

    /** Open files stay readable through any rotation. */
    public Snapshot snapshot() throws IOException {
        return snapshot(() -> {
            repairAsked.set(true);
            askForIndexing();
        });
    }

    private synchronized Snapshot snapshot(Runnable askForRepair) throws IOException {
        Snapshot snapshot = new Snapshot(new ArrayList<>());
        try {
            for (int age = 0; age < FILES; age++) {
                if (!Files.notExists(file(age), LinkOption.NOFOLLOW_LINKS)) {
                    FileStamp stamp = unlessAppended(FileStamp.of(file(age)));
                    // Named by the inode, an index needs no rotation.
                    Path index = stateDir.resolve(HistoryIndex.PREFIX + Long.toUnsignedString(stamp.inode()));
                    RecordFile lines = new RecordFile(file(age), damageLogged);
                    snapshot.newestFirst().add(new HistoryFile(lines, index, stamp, blockBytes, askForRepair));
                }
            }
            return snapshot;
        } catch (IOException e) {
            snapshot.close();
            throw e;
        }
    }

    private Path file(int age) {
        return stateDir.resolve(age == 0 ? "history.jsonl" : "history.jsonl." + age);
    }

    public record Snapshot(List<HistoryFile> newestFirst) implements Closeable {
        public Optional<JobRecord> latest(JobId id, Predicate<JobRecord> wanted) throws IOException {
            return findLast(
                    id.text(), RecordFile.idText(id) + '"', job -> job.facts().isCalled(id) && wanted.test(job));
        }

        /** Visits, oldest first, every record, or those of one job or array and perhaps a few others. */
        public void list(@Nullable JobId job, Consumer<Listed> visitor) throws IOException {
            for (HistoryFile file : Lists.reverse(newestFirst)) {
                if (job == null) {
                    file.list(visitor);
                } else {
                    file.find(List.of(job.text()), RecordFile.Needle.of(job), visitor);
                }
            }
        }

        private Optional<JobRecord> findLast(String name, String needle, Predicate<JobRecord> wanted)
                throws IOException {
            for (HistoryFile file : newestFirst) {
                Optional<RecordFile.Found> found = file.findLast(name, needle, wanted);
                if (found.isPresent()) {
                    return Optional.of(found.get().record());
                }
            }
            return Optional.empty();
        }

        @Override
        public void close() throws IOException {
            IOUtils.close(newestFirst.toArray(Closeable[]::new));
        }
    }
}
