package org.cgwarden.record;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.zip.CRC32;
import org.apache.commons.io.function.IOBiConsumer;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.json.RecordJson;

/** An open file of records, one to a line, as it was when opened. It is read through a window of fixed size. */
public final class RecordFile implements Closeable {
    public static final int LONGEST_LINE = 128 * 1024;

    private final FileChannel channel;
    private final long size;
    private final Consumer<String> unreadable;

    /** Where a line is. Its length leaves out the newline. */
    public record Line(long offset, int length) {
        public long next() {
            return offset + length + 1;
        }
    }

    /** What to do at a line that is too long. In a user's file, such a line may be a hole of any size. */
    public enum AtGap {
        SKIP,
        STOP
    }

    public record Found(Line line, JobRecord record) {}

    /** Chooses the lines that are worth decoding. */
    public interface Needle {
        Needle ANY = (window, from) -> from;

        /** The needle's first place in the window from that index on, or -1. */
        int indexIn(String window, int from);

        static Needle of(String text) {
            return (window, from) -> window.indexOf(text, from);
        }
    }

    /** {@code unreadable} is told of each line that is no record: where the line is, and what is wrong with it. */
    public RecordFile(FileChannel channel, Consumer<String> unreadable) throws IOException {
        this.channel = channel;
        this.size = channel.size();
        this.unreadable = unreadable;
    }

    /** Text that every line of that job or array holds, under "job" or "scheduler_job". */
    public static String idText(JobId name) {
        return "job\":\"" + name;
    }

    public static byte[] encode(JobRecord record) throws IOException {
        byte[] line = (RecordJson.toJson(record) + '\n').getBytes(UTF_8);
        if (line.length >= LONGEST_LINE) {
            throw new IOException("the record of job " + record.facts().id() + " is longer than 128 KiB");
        }
        return line;
    }

    /** Ends a half-written last line, so that it does not spoil the next line. Returns the offset for the next line. */
    public static long mend(FileChannel file) throws IOException {
        long size = file.size();
        ByteBuffer last = ByteBuffer.allocate(1);
        if (size == 0 || (file.read(last, size - 1) == 1 && last.get(0) == '\n')) {
            return size;
        }
        writeWhole(file, new byte[] {'\n'}, size);
        return size + 1;
    }

    /** Writes all of the bytes at the file's end, or none of them. */
    public static void writeWhole(FileChannel file, byte[] bytes, long end) throws IOException {
        ByteBuffer buffer = ByteBuffer.wrap(bytes);
        try {
            while (buffer.hasRemaining()) {
                file.write(buffer, end + buffer.position());
            }
        } catch (IOException e) {
            file.truncate(end);
            throw e;
        }
    }

    /**
     * Visits in order the lines that start from {@code from} and before {@code until}, if they hold the needle. Returns
     * false if it stopped at a line that is too long.
     */
    @CanIgnoreReturnValue
    public boolean scan(long from, long until, Needle needle, AtGap atGap, IOBiConsumer<Line, JobRecord> visitor)
            throws IOException {
        long position = from;
        while (position < Math.min(size, until)) {
            String window = window(position, Math.min(size, position + LONGEST_LINE));
            int lastNewline = window.lastIndexOf('\n');
            if (window.isEmpty() || (atGap == AtGap.STOP && lastNewline < 0 && window.length() == LONGEST_LINE)) {
                return window.isEmpty();
            }
            int whole = lastNewline < 0 ? window.length() : lastNewline + 1;
            int hit = needle.indexIn(window, 0);
            while (hit >= 0 && hit < whole) {
                Line line = lineAround(window, hit, position);
                if (line.offset() >= until) {
                    return true;
                }
                Optional<JobRecord> record = parse(window, line, position);
                if (record.isPresent()) {
                    visitor.accept(line, record.get());
                }
                hit = line.next() - position >= whole ? -1 : needle.indexIn(window, (int) (line.next() - position));
            }
            position += whole;
        }
        return true;
    }

    /** How often the ASCII text begins within that stretch. */
    public long count(long from, long until, String text) throws IOException {
        long count = 0;
        for (long position = Math.max(0, from); position < Math.min(size, until); position += LONGEST_LINE) {
            String window =
                    window(position, Math.min(Math.min(size, until), position + LONGEST_LINE + text.length() - 1));
            for (int at = window.indexOf(text); at >= 0; at = window.indexOf(text, at + 1)) {
                count++;
            }
        }
        return count;
    }

    public long size() {
        return size;
    }

    /** The end of the line that holds that byte, or -1 if no whole line holds it. */
    public long endOfLineAt(long offset) throws IOException {
        for (long position = offset; position < size; position += LONGEST_LINE) {
            int newline =
                    window(position, Math.min(size, position + LONGEST_LINE)).indexOf('\n');
            if (newline >= 0) {
                return position + newline + 1;
            }
        }
        return -1;
    }

    public int checksum(long from, long until) throws IOException {
        CRC32 crc = new CRC32();
        ByteBuffer buffer = ByteBuffer.allocate(LONGEST_LINE / 2);
        for (long position = from; position < until; position += buffer.limit()) {
            if (channel.read(buffer.clear().limit((int) Math.min(buffer.capacity(), until - position)), position) < 0) {
                break;
            }
            crc.update(buffer.flip());
        }
        return (int) crc.getValue();
    }

    /**
     * The last wanted record in that stretch or a little before it. Only lines that hold the ASCII needle are parsed.
     */
    public Optional<Found> findLast(long from, long until, String needle, Predicate<JobRecord> wanted)
            throws IOException {
        long end = until;
        while (end > Math.max(0, from)) {
            long position = Math.max(0, end - LONGEST_LINE);
            String window = window(position, end);
            int firstWhole = position == 0 ? 0 : window.indexOf('\n') + 1;
            int hit = window.lastIndexOf(needle);
            while (hit >= firstWhole) {
                Line line = lineAround(window, hit, position);
                Optional<JobRecord> record = parse(window, line, position).filter(wanted);
                if (record.isPresent()) {
                    return Optional.of(new Found(line, record.get()));
                }
                hit = window.lastIndexOf(needle, (int) (line.offset() - position) - 1);
            }
            end = position + firstWhole < end ? position + firstWhole : position;
        }
        return Optional.empty();
    }

    public Optional<JobRecord> read(Line line) throws IOException {
        if (line.offset() < 0 || line.length() < 0 || line.length() > LONGEST_LINE) {
            return Optional.empty();
        }
        String window = window(line.offset(), line.next());
        return window.length() < line.length() ? Optional.empty() : parse(window, line, line.offset());
    }

    private static Line lineAround(String window, int index, long position) {
        int start = window.lastIndexOf('\n', index - 1) + 1;
        int end = window.indexOf('\n', index);
        return new Line(position + start, (end < 0 ? window.length() : end) - start);
    }

    private Optional<JobRecord> parse(String window, Line line, long position) {
        int start = (int) (line.offset() - position);
        byte[] bytes = window.substring(start, start + line.length()).getBytes(ISO_8859_1);
        try {
            return Optional.of(RecordJson.fromAnyRelease(new String(bytes, UTF_8)));
        } catch (IOException e) {
            // Text without a newline at its end is still being written, or is no line at all.
            if (window.startsWith("\n", start + line.length())) {
                unreadable.accept("byte " + line.offset() + ": " + Text.quote(String.valueOf(e.getMessage())));
            }
            return Optional.empty();
        }
    }

    /** One char for each byte, so that String's fast search gives byte offsets. */
    private String window(long from, long to) throws IOException {
        return new String(bytes(channel, from, (int) (to - from)), ISO_8859_1);
    }

    /** Returns fewer bytes at the file's end. */
    public static byte[] bytes(FileChannel file, long from, int length) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(length);
        int count = 0;
        while (count >= 0 && buffer.hasRemaining()) {
            count = file.read(buffer, from + buffer.position());
        }
        return buffer.hasRemaining() ? Arrays.copyOf(buffer.array(), buffer.position()) : buffer.array();
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
