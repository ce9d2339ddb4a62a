package org.cgwarden.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.apache.commons.io.function.IOBiConsumer;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;

/**
 * Keeps each job's message in {@code LOG-DIR/jobs/USER/ID.log}. The job's owner owns the file, but not the directories.
 */
public final class OwnerLog {
    private static final int BLOCK = 4096;

    /**
     * A log starts afresh at this size, and never counts as larger, so that no owner can push out other owners' logs.
     */
    private static final int MOST_BLOCKS = 16;

    private static final int LONGEST = (MOST_BLOCKS - 1) * BLOCK;
    private static final Span PATIENCE = Span.millis(500);

    private final Path logDir;
    private final long maxBlocks;

    /** Negative until the logs have been counted. */
    private long blocks = -1;

    public OwnerLog(Path logDir, Size maxSize) {
        this.logDir = logDir;
        this.maxBlocks = maxSize.bytes() / BLOCK;
    }

    /** Appends the record's message, under a line that tells attempts apart. Does nothing if there is no message. */
    public void write(JobRecord record) throws IOException {
        if (record.message() == null) {
            return;
        }
        JobFacts job = record.facts();
        Path jobs = GuardedFiles.directory(
                Files.createDirectories(logDir.toAbsolutePath().normalize()).resolve("jobs"), "rwxr-xr-x");
        Path path = GuardedFiles.directory(jobs.resolve(GuardedFiles.fileName(job.user())), "rwx--x--x")
                .resolve(job.id() + ".log");
        long before = Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS) ? Files.size(path) : 0;
        boolean keep = before > 0 && before < LONGEST && Inode.of(path).owner().equals(job.uid());
        byte[] text = Bytes.concat(
                keep ? earlierText(path) : new byte[0], entry(record).getBytes(UTF_8));
        Path fresh = path.resolveSibling("." + path.getFileName());
        Files.deleteIfExists(fresh);
        try (FileChannel file = GuardedFiles.openFor(job.uid(), fresh)) {
            RecordFile.writeWhole(file, text, 0);
        }
        Files.move(fresh, path, StandardCopyOption.ATOMIC_MOVE);
        account(jobs, path, blocks(text.length) - blocks(before));
    }

    /** An owner's lease on the log would delay its opening by 45 s. The log then loses its earlier text instead. */
    private static byte[] earlierText(Path path) throws IOException {
        try (FileChannel file = GuardedFiles.openWithin(PATIENCE, path, GuardedFiles::openToRead)) {
            return Channels.newInputStream(file).readNBytes(LONGEST);
        } catch (InterruptedIOException leased) {
            return new byte[0];
        }
    }

    private static String entry(JobRecord record) {
        JobFacts job = record.facts();
        Instant time = Objects.requireNonNullElse(record.ended(), job.started());
        return record.message() + "\n  when    " + Instant.ofEpochSecond(time.getEpochSecond()) + " on "
                + Text.printable(job.node()) + (job.attempt() == null ? "" : ", attempt " + job.attempt()) + "\n";
    }

    private synchronized void account(Path jobs, Path newest, long added) throws IOException {
        if (blocks >= 0 && blocks + added <= maxBlocks) {
            blocks += added;
            return;
        }
        // Keep each block's time and not each file's path, which takes far less memory.
        LongStream.Builder times = LongStream.builder();
        forEachLog(
                jobs, (path, file) -> LongStream.range(0, blocks(file.size())).forEach(block -> times.add(time(file))));
        long[] oldestFirst = times.build().sorted().toArray();
        blocks = oldestFirst.length;
        if (blocks <= maxBlocks) {
            return;
        }
        long target = maxBlocks - maxBlocks / 8;
        long cutoff = oldestFirst[(int) (blocks - target - 1)];
        forEachLog(jobs, (path, file) -> {
            if (time(file) <= cutoff && !path.equals(newest) && Files.deleteIfExists(path)) {
                blocks -= blocks(file.size());
            }
        });
    }

    private static void forEachLog(Path jobs, IOBiConsumer<Path, BasicFileAttributes> visitor) throws IOException {
        Files.walkFileTree(jobs, Set.of(), 2, new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path path, BasicFileAttributes file) throws IOException {
                if (file.isRegularFile() && path.toString().endsWith(".log")) {
                    visitor.accept(path, file);
                }
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path path, IOException e) throws IOException {
                return e instanceof NoSuchFileException ? FileVisitResult.CONTINUE : super.visitFileFailed(path, e);
            }
        });
    }

    private static long time(BasicFileAttributes file) {
        return file.lastModifiedTime().to(TimeUnit.NANOSECONDS);
    }

    private static long blocks(long bytes) {
        return Math.min(MOST_BLOCKS, (bytes + BLOCK - 1) / BLOCK);
    }
}
