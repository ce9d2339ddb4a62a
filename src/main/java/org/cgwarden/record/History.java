package org.cgwarden.record;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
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
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOBiConsumer;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/** This node's ended jobs: {@code history.jsonl}, then the older {@code history.jsonl.1} to {@code .3}. */
public final class History {
    private static final int FILES = 4;
    private static final String KEY = "\"key\":\"";

    private final Path stateDir;
    private final Size maxSize;
    private final AtomicBoolean damageLogged = new AtomicBoolean();

    public History(Path stateDir, Size maxSize) {
        this.stateDir = stateDir;
        this.maxSize = maxSize;
    }

    /** Adds the whole record or nothing, so a call that failed may be repeated. */
    public synchronized void append(JobRecord record) throws IOException {
        byte[] line = RecordFile.encode(record);
        long size = file(0).toFile().length();
        if (size > 0 && size + line.length >= maxSize.bytes() / FILES) {
            rotate();
        }
        try (FileChannel file = GuardedFiles.openPrivate(file(0))) {
            RecordFile.writeWhole(file, line, RecordFile.mend(file));
        }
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
        return findLast(key.hex(), record -> record.facts().key().equals(key));
    }

    /** The records of those jobs, in one pass that decodes no other. */
    public Map<JobKey, JobRecord> byKeys(Set<JobKey> keys) throws IOException {
        Set<String> wanted = keys.stream().map(JobKey::hex).collect(Collectors.toSet());
        Map<JobKey, JobRecord> found = new HashMap<>();
        try (Snapshot snapshot = snapshot()) {
            for (RecordFile file : snapshot.newestFirst()) {
                file.scan(
                        0,
                        Long.MAX_VALUE,
                        (window, from) -> indexOfKey(window, from, wanted),
                        RecordFile.AtGap.SKIP,
                        (line, record) -> found.put(record.facts().key(), record));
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
        return findLast(RecordFile.needle(id) + '"', record -> isCalled(record.facts(), id) && wanted.test(record));
    }

    private static boolean isCalled(JobFacts job, JobId id) {
        Origin origin = job.origin();
        return job.id().equals(id) || (origin != null && origin.nativeId().equals(id));
    }

    /** Visits every record, oldest first. Appends go on meanwhile, and are not seen. */
    public void scan(IOConsumer<JobRecord> visitor) throws IOException {
        scanAfter(null, visitor);
    }

    /** Visits the records that follow the one with that key, or all of them if there is none. */
    void scanAfter(@Nullable JobKey key, IOConsumer<JobRecord> visitor) throws IOException {
        forEachFileAfter(
                key,
                (file, from) -> file.scan(
                        from, Long.MAX_VALUE, "", RecordFile.AtGap.SKIP, (line, record) -> visitor.accept(record)));
    }

    /** How many records {@link #scanAfter} would visit, without decoding them. */
    long countAfter(@Nullable JobKey key) throws IOException {
        AtomicLong count = new AtomicLong();
        forEachFileAfter(key, (file, from) -> count.addAndGet(file.countLines(from)));
        return count.get();
    }

    private void forEachFileAfter(@Nullable JobKey key, IOBiConsumer<RecordFile, Long> reader) throws IOException {
        try (Snapshot snapshot = snapshot()) {
            List<RecordFile> files = snapshot.newestFirst();
            int first = files.size() - 1;
            long from = 0;
            for (int age = 0; key != null && age < files.size(); age++) {
                Optional<RecordFile.Found> found = files.get(age)
                        .findLast(key.hex(), record -> record.facts().key().equals(key));
                if (found.isPresent()) {
                    first = age;
                    from = found.get().line().next();
                    break;
                }
            }
            for (int age = first; age >= 0; age--) {
                reader.accept(files.get(age), age == first ? from : 0);
            }
        }
    }

    private Optional<JobRecord> findLast(String needle, Predicate<JobRecord> wanted) {
        try (Snapshot snapshot = snapshot()) {
            return snapshot.findLast(needle, wanted);
        } catch (IOException e) {
            throw Refusal.ofNode("cannot read the history (" + FileFaults.withFile(e) + "): check " + stateDir, e);
        }
    }

    /** Open files stay readable through any rotation. */
    synchronized Snapshot snapshot() throws IOException {
        Snapshot snapshot = new Snapshot(new ArrayList<>());
        try {
            for (int age = 0; age < FILES; age++) {
                if (!Files.notExists(file(age), LinkOption.NOFOLLOW_LINKS)) {
                    snapshot.newestFirst().add(new RecordFile(file(age), damageLogged));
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

    record Snapshot(List<RecordFile> newestFirst) implements Closeable {
        Optional<JobRecord> findLast(String needle, Predicate<JobRecord> wanted) throws IOException {
            for (RecordFile file : newestFirst) {
                Optional<RecordFile.Found> found = file.findLast(needle, wanted);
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
