package org.cgwarden.record.history;

import com.google.common.collect.Lists;
import java.io.Closeable;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.RecordFile;
import org.cgwarden.record.StoredRecord;
import org.jspecify.annotations.Nullable;

/**
 * The history's files as they were when they were opened. They stay readable through any rotation. A position counts
 * bytes from the start of the oldest file.
 */
public record HistorySnapshot(List<HistoryFile> newestFirst) implements Closeable {
    /** Text that each record holds once, before its key. */
    private static final String KEY = "\"key\":\"";

    private static final int KEY_LENGTH = 16;

    Optional<JobRecord> byKey(JobKey key) throws IOException {
        return findLast(key).map(RecordFile.Found::record);
    }

    /** The position that follows the record with that key, or zero if there is none. */
    public long after(JobKey key) throws IOException {
        return findLast(key).map(found -> found.line().next()).orElse(0L);
    }

    Optional<JobRecord> latest(JobId id, Predicate<JobRecord> wanted) throws IOException {
        return findLast(
                        id.text(),
                        RecordFile.idText(id) + '"',
                        job -> job.facts().isCalled(id) && wanted.test(job))
                .map(RecordFile.Found::record);
    }

    private Optional<RecordFile.Found> findLast(JobKey key) throws IOException {
        return findLast(key.hex(), key.hex(), job -> job.facts().key().equals(key));
    }

    /** The offset of the found line is a position in the whole snapshot. */
    private Optional<RecordFile.Found> findLast(String name, String needle, Predicate<JobRecord> wanted)
            throws IOException {
        for (HistoryFile file : newestFirst) {
            Optional<RecordFile.Found> found = file.findLast(name, needle, wanted);
            if (found.isPresent()) {
                // A last line that lacks its newline must not seem to reach into the next file.
                RecordFile.Line line = found.get().line();
                int length = (int) Math.min(line.length(), file.lines().size() - line.offset() - 1);
                return Optional.of(new RecordFile.Found(
                        new RecordFile.Line(start(file) + line.offset(), length),
                        found.get().record()));
            }
        }
        return Optional.empty();
    }

    Map<JobKey, JobRecord> byKeys(Set<JobKey> keys) throws IOException {
        Set<String> wanted = keys.stream().map(JobKey::hex).collect(Collectors.toSet());
        Map<JobKey, JobRecord> found = new HashMap<>();
        for (HistoryFile file : newestFirst) {
            file.find(
                    wanted,
                    (window, from) -> indexOfKey(window, from, wanted),
                    0,
                    stored -> stored.record()
                            .ifPresent(job -> found.put(job.facts().key(), job)));
        }
        return found;
    }

    private static int indexOfKey(String window, int from, Set<String> wanted) {
        for (int at = window.indexOf(KEY, from); at >= 0; at = window.indexOf(KEY, at + 1)) {
            int key = at + KEY.length();
            if (wanted.contains(window.substring(key, Math.min(window.length(), key + KEY_LENGTH)))) {
                return at;
            }
        }
        return -1;
    }

    /** Visits, oldest first, every record, or those of one job or array and perhaps a few others. */
    void list(@Nullable JobId job, Consumer<StoredRecord> visitor) throws IOException {
        for (HistoryFile file : Lists.reverse(newestFirst)) {
            long firstOrder = StoredRecord.IN_HISTORY + start(file);
            if (job == null) {
                file.list(firstOrder, visitor);
            } else {
                file.find(List.of(job.text()), RecordFile.Needle.of(RecordFile.idText(job)), firstOrder, visitor);
            }
        }
    }

    /** Visits in order the records from that position on: everybody's, or one owner's. */
    public void scan(long from, @Nullable Uid owner, IOConsumer<JobRecord> visitor) throws IOException {
        RecordFile.Needle needle = owner == null ? RecordFile.Needle.ANY : RecordFile.Needle.of(textOf(owner));
        for (HistoryFile file : Lists.reverse(newestFirst)) {
            file.lines()
                    .scan(
                            Math.max(0, from - start(file)),
                            Long.MAX_VALUE,
                            needle,
                            RecordFile.AtGap.SKIP,
                            (line, record) -> visitor.accept(record));
        }
    }

    /** Counts the records between two positions, everybody's or one owner's, without decoding them. */
    long count(long from, long until, @Nullable Uid owner) throws IOException {
        long count = 0;
        for (HistoryFile file : newestFirst) {
            count += file.lines().count(from - start(file), until - start(file), owner == null ? KEY : textOf(owner));
        }
        return count;
    }

    /** No other line holds this text, because a quote inside a JSON string is escaped. */
    private static String textOf(Uid owner) {
        return "\"uid\":" + owner + ",";
    }

    long start(HistoryFile file) {
        return size(newestFirst.subList(newestFirst.indexOf(file) + 1, newestFirst.size()));
    }

    long size() {
        return size(newestFirst);
    }

    private static long size(List<HistoryFile> files) {
        return files.stream().mapToLong(file -> file.lines().size()).sum();
    }

    @Override
    public void close() {
        newestFirst.forEach(IOUtils::closeQuietly);
    }
}
