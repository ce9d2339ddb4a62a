package org.cgwarden.record.history;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UTFDataFormatException;
import java.nio.ByteBuffer;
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
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Refusal;
import org.cgwarden.record.Bookmark;
import org.cgwarden.record.Digest;
import org.cgwarden.record.Listed;
import org.cgwarden.record.RecordFile;
import org.cgwarden.report.WasteSummary;
import org.jspecify.annotations.Nullable;

/**
 * One open file of the history. Its index says which stretches a search may skip, and stands in for their JSON. Whatever
 * the index lacks is scanned, so no reader waits for it or needs it.
 */
final class HistoryFile implements Closeable {
    private final RecordFile lines;
    private final Path indexPath;
    private final FileStamp stamp;
    private final int blockBytes;
    private final Runnable askForRepair;
    private @Nullable HistoryIndex index;

    private record Stretch(long from, long until) {}

    HistoryFile(RecordFile lines, Path indexPath, FileStamp stamp, int blockBytes, Runnable askForRepair) {
        this.lines = lines;
        this.indexPath = indexPath;
        this.stamp = stamp;
        this.blockBytes = blockBytes;
        this.askForRepair = askForRepair;
    }

    RecordFile lines() {
        return lines;
    }

    Path indexPath() {
        return indexPath;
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
    void find(Collection<String> names, RecordFile.Needle needle, Consumer<Listed> visitor) throws IOException {
        for (Stretch stretch : stretchesWith(names)) {
            scan(stretch.from(), stretch.until(), needle, visitor);
        }
    }

    /** Visits every record in order. */
    void list(Consumer<Listed> visitor) throws IOException {
        for (HistoryIndex.Block block : index().blocks()) {
            byte[] digests = read(block.digests()).orElse(new byte[0]);
            if (digests.length == 0) {
                scan(block.from(), block.until(), RecordFile.Needle.ANY, visitor);
            }
            DataInputStream in = new DataInputStream(UnsynchronizedByteArrayInputStream.builder()
                    .setByteArray(digests)
                    .get());
            while (in.available() > 0) {
                Bookmark place = bookmark(new RecordFile.Line(in.readLong(), in.readInt()));
                visitor.accept(new Listed(Digest.read(in), place, null, Digest.readSums(in)));
            }
        }
        scan(index().covered(), lines.size(), RecordFile.Needle.ANY, visitor);
    }

    private void scan(long from, long until, RecordFile.Needle needle, Consumer<Listed> visitor) throws IOException {
        lines.scan(
                from,
                until,
                needle,
                RecordFile.AtGap.SKIP,
                (line, record) -> visitor.accept(new Listed(record, bookmark(line))));
    }

    private Bookmark bookmark(RecordFile.Line line) {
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
            index = new HistoryIndex(indexPath, lines, stamp);
            if (index.lacksStamp() || lines.size() - index.covered() > blockBytes) {
                askForRepair.run();
            }
        }
        return index;
    }

    /** Brings the index up to the last whole block. {@code thoroughly} also reads all of it, to find damage. */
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
            target.add(until, block.names.toByteArray(), block.whole ? block.digests.toByteArray() : new byte[0]);
        }
    }

    private static final class BlockMaker {
        private final ByteArrayOutputStream names = new ByteArrayOutputStream();
        private final ByteArrayOutputStream digests = new ByteArrayOutputStream();
        private final DataOutputStream toNames = new DataOutputStream(names);
        private final DataOutputStream toDigests = new DataOutputStream(digests);

        /** A block with a record too odd for a digest has none, and is scanned. */
        private boolean whole = true;

        void add(RecordFile.Line line, JobRecord record) throws IOException {
            toNames.writeInt(hash(record.facts().key().hex()));
            for (JobId name : record.facts().names()) {
                toNames.writeInt(hash(name.text()));
            }
            try {
                toDigests.writeLong(line.offset());
                toDigests.writeInt(line.length());
                Digest.of(record).write(toDigests);
                Digest.write(WasteSummary.Sums.of(record), toDigests);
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
