package org.cgwarden.record.history;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.zip.CRC32;
import org.apache.commons.io.IOUtils;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.job.Reason;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.jspecify.annotations.Nullable;

/**
 * The valid part of the index of one history file. A header is followed by blocks. Each block describes some whole
 * lines, with the hashes of their jobs' names and an entry for each line. If the header has the file's stamp, every
 * block is trusted. Otherwise a block is trusted only if the checksums of its lines and of all earlier lines match.
 */
final class HistoryIndex implements Closeable {
    static final String PREFIX = "history.index.";

    /**
     * Raise this when the layout changes, or how search fields or sums are made. Each release also rebuilds the index.
     */
    private static final int FORMAT = 8;

    /** The list of reasons is part of the header, because entries hold a reason's place in that list. */
    private static final String RELEASE =
            HistoryIndex.class.getPackage().getImplementationVersion() + Arrays.toString(Reason.values());

    private static final int HEADER = 32;
    private static final int HEAD = 40;

    private final Path path;
    private final RecordFile lines;
    private final byte[] header;
    private final List<Block> blocks = new ArrayList<>();
    private @Nullable FileChannel channel;
    private boolean stamped;

    record Part(long offset, int length, int checksum) {
        long end() {
            return offset + length;
        }
    }

    record Block(long from, long until, int checksum, Part names, Part entries) {}

    /** An index that cannot be read counts as empty. */
    HistoryIndex(Path path, RecordFile lines, FileStamp stamp) {
        this.path = path;
        this.lines = lines;
        header = ByteBuffer.allocate(HEADER)
                .putInt(FORMAT)
                .putInt(RELEASE.hashCode())
                .putLong(stamp.inode())
                .putLong(stamp.size())
                .putLong(stamp.changedNanos())
                .array();
        try {
            if (Files.exists(path) && Inode.of(path).isGuardedFile()) {
                channel = FileChannel.open(path, LinkOption.NOFOLLOW_LINKS);
                load(channel);
            }
        } catch (IOException e) {
            blocks.clear();
        }
    }

    private void load(FileChannel file) throws IOException {
        byte[] found = RecordFile.bytes(file, 0, HEADER);
        if (found.length < HEADER || !Arrays.equals(found, 0, Long.BYTES, header, 0, Long.BYTES)) {
            return;
        }
        for (Block next = nextBlock(file); next != null && next.until() <= lines.size(); next = nextBlock(file)) {
            blocks.add(next);
        }
        // After a power cut, the history may have its old stamp again while the index describes lost lines.
        stamped = Arrays.equals(found, header) && (blocks.isEmpty() || isTrue(blocks.get(blocks.size() - 1)));
        for (int number = 0; !stamped && number < blocks.size(); number++) {
            if (!isTrue(blocks.get(number))) {
                blocks.subList(number, blocks.size()).clear();
            }
        }
    }

    private @Nullable Block nextBlock(FileChannel file) throws IOException {
        ByteBuffer head = ByteBuffer.wrap(RecordFile.bytes(file, end(), HEAD));
        if (head.limit() < HEAD
                || head.getInt(HEAD - Integer.BYTES) != checksum(head.array(), HEAD - Integer.BYTES)
                || head.getLong() != covered()) {
            return null;
        }
        long until = head.getLong();
        int checksum = head.getInt();
        Part names = new Part(end() + HEAD, head.getInt(), head.getInt());
        return new Block(covered(), until, checksum, names, new Part(names.end(), head.getInt(), head.getInt()));
    }

    private boolean isTrue(Block block) throws IOException {
        return lines.checksum(block.from(), block.until()) == block.checksum();
    }

    private long end() {
        return blocks.isEmpty()
                ? HEADER
                : blocks.get(blocks.size() - 1).entries().end();
    }

    List<Block> blocks() {
        return blocks;
    }

    /** The offset of the first line that the index does not describe. */
    long covered() {
        return blocks.isEmpty() ? 0 : blocks.get(blocks.size() - 1).until();
    }

    /** Whether each reader has to check the index against the lines. */
    boolean lacksStamp() {
        return !stamped && !blocks.isEmpty();
    }

    /** Empty if the part is damaged. */
    Optional<byte[]> read(Part part) {
        try {
            byte[] bytes = RecordFile.bytes(Objects.requireNonNull(channel), part.offset(), part.length());
            return bytes.length == part.length() && checksum(bytes, bytes.length) == part.checksum()
                    ? Optional.of(bytes)
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    void dropFromFirstDamage() {
        for (int number = 0; number < blocks.size(); number++) {
            Block block = blocks.get(number);
            if (read(block.names()).isEmpty() || read(block.entries()).isEmpty()) {
                blocks.subList(number, blocks.size()).clear();
            }
        }
    }

    /** Cuts off the invalid blocks and stamps the rest. Only the agent writes, on one thread. */
    void openForWriting() throws IOException {
        close();
        if (blocks.isEmpty()) {
            Files.deleteIfExists(path);
        }
        channel = GuardedFiles.openPrivate(path).truncate(end());
        RecordFile.writeWhole(channel, header, 0);
    }

    /** Describes the lines from {@link #covered} on. */
    void add(long until, byte[] names, byte[] entries) throws IOException {
        ByteBuffer block = ByteBuffer.allocate(HEAD + names.length + entries.length);
        block.putLong(covered()).putLong(until).putInt(lines.checksum(covered(), until));
        block.putInt(names.length).putInt(checksum(names, names.length));
        block.putInt(entries.length).putInt(checksum(entries, entries.length));
        block.putInt(checksum(block.array(), block.position())).put(names).put(entries);
        FileChannel file = Objects.requireNonNull(channel);
        RecordFile.writeWhole(file, block.array(), end());
        blocks.add(Optional.ofNullable(nextBlock(file)).orElseThrow(() -> new IOException(path + " has changed")));
    }

    private static int checksum(byte[] bytes, int length) {
        CRC32 crc = new CRC32();
        crc.update(bytes, 0, length);
        return (int) crc.getValue();
    }

    @Override
    public void close() throws IOException {
        IOUtils.close(channel);
    }
}
