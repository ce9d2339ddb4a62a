package org.cgwarden.record.history;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UTFDataFormatException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.UnsynchronizedByteArrayInputStream;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.RecordFile;
import org.cgwarden.record.SearchFields;
import org.cgwarden.record.StoredRecord;
import org.cgwarden.report.listing.PastRuns;
import org.cgwarden.report.listing.Sums;
import org.jspecify.annotations.Nullable;

/**
 * One open file of the history. Its index says which stretches a search may skip, and saves parsing their JSON. A
 * reader scans whatever the index lacks, so no reader needs the index or waits for it.
 */
final class HistoryFile implements Closeable {
    private final RecordFile lines;
    private final Path path;
    private final FileStamp stamp;
    private final int blockBytes;
    private final Runnable askForRepair;
    private @Nullable HistoryIndex index;

    private record Stretch(long from, long until) {}

    HistoryFile(Path path, RecordFile lines, FileStamp stamp, int blockBytes, Runnable askForRepair) {
        this.lines = lines;
        this.path = path;
        this.stamp = stamp;
        this.blockBytes = blockBytes;
        this.askForRepair = askForRepair;
    }

    RecordFile lines() {
        return lines;
    }

    /** An index is named by its file's inode, so it need not be renamed when the files rotate. */
    Path indexPath() {
        return path.resolveSibling(HistoryIndex.PREFIX + Long.toUnsignedString(stamp.inode()));
    }

    boolean deleteUnlessMoved() throws IOException {
        return FileStamp.of(path).inode() == stamp.inode() && Files.deleteIfExists(path);
    }

    /** The last wanted record among those with that key or id, whose lines hold the needle. */
    Optional<RecordFile.Found> findLast(String name, String needle, Predicate<JobRecord> wanted) throws IOException {
        // Most searches are for a job that has just ended.
        Optional<RecordFile.Found> found = lines.findLast(lines.size() - 1, lines.size(), needle, wanted);
        if (found.isEmpty()) {
            for (Stretch stretch : Lists.reverse(stretchesWith(List.of(name)))) {
                found = lines.findLast(stretch.from(), stretch.until(), needle, wanted);
                if (found.isPresent()) {
                    break;
                }
            }
        }
        return found;
    }

    /** Visits in order the records with one of these keys or ids, whose lines hold the needle, and perhaps others. */
    void find(Collection<String> names, RecordFile.Needle needle, long firstOrder, Consumer<StoredRecord> visitor)
            throws IOException {
        for (Stretch stretch : stretchesWith(names)) {
            scan(stretch.from(), stretch.until(), needle, firstOrder, visitor);
        }
    }

    /** Visits every record in order. {@code firstOrder} is the order of a record at the start of the file. */
    void list(long firstOrder, Consumer<StoredRecord> visitor) throws IOException {
        for (HistoryIndex.Block block : index().blocks()) {
            byte[] entries = read(block.entries()).orElse(new byte[0]);
            if (entries.length == 0) {
                scan(block.from(), block.until(), RecordFile.Needle.ANY, firstOrder, visitor);
            }
            DataInputStream in = new DataInputStream(UnsynchronizedByteArrayInputStream.builder()
                    .setByteArray(entries)
                    .get());
            while (in.available() > 0) {
                RecordFile.Line line = new RecordFile.Line(in.readLong(), in.readInt());
                visitor.accept(new StoredRecord(
                        SearchFields.read(in), bookmark(line), firstOrder + line.offset(), null, readSums(in)));
            }
        }
        scan(index().covered(), lines.size(), RecordFile.Needle.ANY, firstOrder, visitor);
    }

    private static Sums readSums(DataInput in) throws IOException {
        double[] sums = readDoubles(in, Sums.Column.ALL.size());
        return new Sums(new PastRuns(readDoubles(in, PastRuns.Part.ALL.size())), sums);
    }

    private static double[] readDoubles(DataInput in, int count) throws IOException {
        double[] values = new double[count];
        for (int n = 0; n < count; n++) {
            values[n] = in.readDouble();
        }
        return values;
    }

    private void scan(long from, long until, RecordFile.Needle needle, long firstOrder, Consumer<StoredRecord> visitor)
            throws IOException {
        lines.scan(
                from,
                until,
                needle,
                RecordFile.AtGap.SKIP,
                (line, record) -> visitor.accept(StoredRecord.of(record, bookmark(line), firstOrder + line.offset())));
    }

    private StoredRecord.Bookmark bookmark(RecordFile.Line line) {
        return () -> {
            try {
                return lines.read(line);
            } catch (IOException e) {
                throw History.unreadable(e);
            }
        };
    }

    private List<Stretch> stretchesWith(Collection<String> names) {
        int[] wanted = names.stream().mapToInt(HistoryFile::hash).sorted().toArray();
        List<Stretch> stretches = new ArrayList<>();
        for (HistoryIndex.Block block : index().blocks()) {
            if (read(block.names()).map(hashes -> holdsAny(hashes, wanted)).orElse(true)) {
                stretches.add(new Stretch(block.from(), block.until()));
            }
        }
        stretches.add(new Stretch(index().covered(), lines.size()));
        return stretches;
    }

    private static boolean holdsAny(byte[] bytes, int[] wanted) {
        int[] hashes = new int[bytes.length / Integer.BYTES];
        ByteBuffer.wrap(bytes).asIntBuffer().get(hashes);
        for (int hash : hashes) {
            if (Arrays.binarySearch(wanted, hash) >= 0) {
                return true;
            }
        }
        return false;
    }

    private static int hash(String name) {
        return Hashing.farmHashFingerprint64().hashString(name, US_ASCII).asInt();
    }

    private Optional<byte[]> read(HistoryIndex.Part part) {
        Optional<byte[]> bytes = index().read(part);
        if (bytes.isEmpty()) {
            askForRepair.run();
        }
        return bytes;
    }

    private HistoryIndex index() {
        if (index == null) {
            index = new HistoryIndex(indexPath(), lines, stamp);
            if (index.lacksStamp() || lines.size() - index.covered() > blockBytes) {
                askForRepair.run();
            }
        }
        return index;
    }

    /**
     * Brings the index up to the last whole block. With {@code thoroughly}, it first reads the whole index to find
     * damage.
     */
    void updateIndex(boolean thoroughly) throws IOException {
        HistoryIndex target = index();
        if (thoroughly) {
            target.dropFromFirstDamage();
        }
        if (lines.size() > blockBytes) {
            target.openForWriting();
        }
        for (long until; (until = lines.endOfLineAt(target.covered() + blockBytes)) > 0; ) {
            BlockMaker block = new BlockMaker();
            lines.scan(target.covered(), until, RecordFile.Needle.ANY, RecordFile.AtGap.SKIP, block::add);
            target.add(until, block.names.toByteArray(), block.whole ? block.entries.toByteArray() : new byte[0]);
        }
    }

    private static final class BlockMaker {
        private final ByteArrayOutputStream names = new ByteArrayOutputStream();
        private final ByteArrayOutputStream entries = new ByteArrayOutputStream();
        private final DataOutputStream toNames = new DataOutputStream(names);
        private final DataOutputStream toEntries = new DataOutputStream(entries);

        /** False if a record does not fit an entry. The block then gets no entries, and readers scan it. */
        private boolean whole = true;

        void add(RecordFile.Line line, JobRecord record) throws IOException {
            toNames.writeInt(hash(record.facts().key().hex()));
            for (JobId name : record.facts().names()) {
                toNames.writeInt(hash(name.text()));
            }
            try {
                toEntries.writeLong(line.offset());
                toEntries.writeInt(line.length());
                SearchFields.of(record).write(toEntries);
                Sums sums = Sums.of(record, PastRuns.of(record));
                for (Sums.Column column : Sums.Column.ALL) {
                    toEntries.writeDouble(sums.get(column));
                }
                for (PastRuns.Part part : PastRuns.Part.ALL) {
                    toEntries.writeDouble(sums.runs().get(part));
                }
            } catch (UTFDataFormatException | ArithmeticException | IllegalArgumentException | Refusal e) {
                whole = false;
            }
        }
    }

    @Override
    public void close() throws IOException {
        IOUtils.close(lines, index);
    }
}
