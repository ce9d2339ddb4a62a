package org.cgwarden.record.archive;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.NodeJoiner;
import org.cgwarden.record.RecordFile;
import org.jspecify.annotations.Nullable;

/**
 * Says where the records of a job are. An entry is 24 bytes, big-endian: the fingerprint of one of the job's names (8),
 * the owner's uid (4), and the line's length (4) and offset (8). An entry is only a hint: readers check the record that
 * it points to.
 */
final class ArchiveIndex {
    private static final int ENTRY = 24;
    private static final int ENTRIES_A_READ = 2048;

    /**
     * A search by id reads only this many of the newest entries. That covers decades of one node's jobs, and bounds the
     * work, since an owner could make their index any size.
     */
    private static final int MOST_SEARCHED = 10_000_000;

    record Entry(Uid owner, RecordFile.Line line) {}

    /** Returns null to drop the entry. */
    interface Change {
        @Nullable
        Entry apply(Entry entry);
    }

    private ArchiveIndex() {}

    /** Adds an entry for the job's id, one for its array, and one for its scheduler's id. */
    static void add(FileChannel index, JobFacts job, RecordFile.Line line) throws IOException {
        Set<JobId> names = job.names();
        ByteBuffer entries = ByteBuffer.allocate(ENTRY * names.size());
        for (JobId name : names) {
            entries.putLong(fingerprint(name)).putInt((int) job.uid().value());
            entries.putInt(line.length()).putLong(line.offset());
        }
        // This overwrites a half-written last entry.
        RecordFile.writeWhole(index, entries.array(), index.size() / ENTRY * ENTRY);
    }

    /** Visits as many entries with that name as a list can hold, and one more. */
    static void find(Path index, JobId name, IOConsumer<Entry> visitor) throws IOException {
        Entry previous = null;
        int room = NodeJoiner.CAPACITY + 1;
        long wanted = fingerprint(name);
        try (FileChannel file = GuardedFiles.openToRead(index)) {
            ByteBuffer bytes = ByteBuffer.allocate(ENTRY * ENTRIES_A_READ);
            long[] words = new long[bytes.capacity() / Long.BYTES];
            long position = Math.max(0, file.size() / ENTRY - MOST_SEARCHED) * ENTRY;
            for (int count;
                    (count = file.read(bytes.clear(), position) / ENTRY) > 0;
                    position += (long) count * ENTRY) {
                bytes.clear().asLongBuffer().get(words, 0, count * 3);
                for (int word = 0; word < count * 3; word += 3) {
                    if (words[word] == wanted && room > 0) {
                        Uid owner = new Uid(words[word + 1] >>> Integer.SIZE);
                        Entry entry = new Entry(owner, new RecordFile.Line(words[word + 2], (int) words[word + 1]));
                        // Each failed write to a full file has left another copy of the same entry.
                        if (!entry.equals(previous)) {
                            visitor.accept(entry);
                            room--;
                        }
                        previous = entry;
                    }
                }
            }
        } catch (NoSuchFileException noIndexYet) {
            // The node or the owner has too few records to have an index.
        }
    }

    /** Appends one index's entries to another. A hole before them makes the result at least {@code leastSize} long. */
    static void copy(Path index, FileChannel to, long leastSize, Change change) throws IOException {
        AtomicLong length = new AtomicLong();
        if (leastSize > 0) {
            forEachPiece(index, change, piece -> length.addAndGet(piece.length));
        }
        long wanted = leastSize / ENTRY * ENTRY;
        AtomicLong end = new AtomicLong(Math.max(to.size() / ENTRY * ENTRY, wanted - length.get()));
        forEachPiece(index, change, piece -> RecordFile.writeWhole(to, piece, end.getAndAdd(piece.length)));
        if (to.size() < wanted) {
            RecordFile.writeWhole(to, new byte[ENTRY], wanted - ENTRY);
        }
        to.force(true);
    }

    private static void forEachPiece(Path index, Change change, IOConsumer<byte[]> pieces) throws IOException {
        if (Files.notExists(index)) {
            return;
        }
        try (InputStream in = Files.newInputStream(index, LinkOption.NOFOLLOW_LINKS)) {
            int most = ENTRY * ENTRIES_A_READ;
            for (byte[] bytes = in.readNBytes(most); bytes.length >= ENTRY; bytes = in.readNBytes(most)) {
                ByteBuffer old = ByteBuffer.wrap(bytes);
                ByteBuffer kept = ByteBuffer.allocate(bytes.length);
                while (old.remaining() >= ENTRY) {
                    long name = old.getLong();
                    Uid owner = new Uid(Integer.toUnsignedLong(old.getInt()));
                    int length = old.getInt();
                    RecordFile.Line line = new RecordFile.Line(old.getLong(), length);
                    Entry entry = length == 0 ? null : change.apply(new Entry(owner, line));
                    if (entry != null) {
                        kept.putLong(name).putInt((int) owner.value());
                        kept.putInt(length).putLong(entry.line().offset());
                    }
                }
                pieces.accept(Arrays.copyOf(kept.array(), kept.position()));
            }
        }
    }

    private static long fingerprint(JobId name) {
        return Hashing.farmHashFingerprint64().hashString(name.text(), UTF_8).asLong();
    }
}
