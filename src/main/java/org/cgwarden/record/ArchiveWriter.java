package org.cgwarden.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.JobKey;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies this node's history to the shared archive, on a thread of its own that nothing waits for. */
public final class ArchiveWriter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ArchiveWriter.class);
    private static final Pattern CURSOR = Pattern.compile("format 1 key ([0-9a-f]{16}) index ([0-9]{1,18})\n");
    private static final long FIRST_RETRY_MILLIS = 250;
    private static final long LONGEST_RETRY_MILLIS = 30_000;

    private final Path archiveDir;
    private final Path cursorFile;
    private final String node;
    private final History history;
    private final Semaphore added = new Semaphore(0);

    private final Thread thread = new Thread(this::copyUntilClosed, "archive");

    /** The last record copied, and the size of the node's index just after. */
    private record Cursor(@Nullable JobKey key, long indexSize) {
        static final Cursor START = new Cursor(null, 0);
    }

    public ArchiveWriter(Path archiveDir, Path stateDir, String node, History history) {
        this.archiveDir = archiveDir;
        this.cursorFile = stateDir.resolve("archive.cursor");
        this.node = node;
        this.history = history;
    }

    /** Begins with whatever earlier agents left uncopied. */
    public void start() {
        thread.setDaemon(true);
        thread.start();
    }

    /** Call after each append to the history. Never blocks. */
    public void recordAdded() {
        if (added.availablePermits() == 0) {
            added.release();
        }
    }

    /** Does not wait: the next writer finishes what this one began. */
    @Override
    public void close() {
        thread.interrupt();
    }

    private void copyUntilClosed() {
        long retryMillis = 0;
        try {
            while (!Thread.currentThread().isInterrupted()) {
                added.drainPermits();
                try {
                    catchUp();
                    if (retryMillis > 0) {
                        LOG.info("the archive {} has caught up", archiveDir);
                    }
                    retryMillis = 0;
                    added.acquire();
                } catch (IOException e) {
                    if (retryMillis == 0 && !Thread.currentThread().isInterrupted()) {
                        LOG.warn(
                                "cannot write to the archive {} ({}): records wait in the history until it exists "
                                        + "and root can write and chown there",
                                archiveDir,
                                FileFaults.withFile(e));
                    }
                    retryMillis = Math.min(LONGEST_RETRY_MILLIS, Math.max(FIRST_RETRY_MILLIS, retryMillis * 2));
                    // A new record is a reason to try sooner.
                    added.tryAcquire(retryMillis, TimeUnit.MILLISECONDS);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Copies every record that the archive lacks, once. */
    void catchUp() throws IOException {
        ArchiveNode target = ArchiveNode.prepare(archiveDir, node);
        Cursor saved = savedCursor();
        long indexSize = target.indexSize();
        // A smaller index is another archive's. A larger one holds records that the cursor had yet to pass.
        Cursor cursor = indexSize < saved.indexSize() ? Cursor.START : saved;
        AtomicBoolean mayBeThere = new AtomicBoolean(indexSize != cursor.indexSize());
        history.scanAfter(cursor.key(), record -> {
            if (!mayBeThere.get() || !target.holds(record.facts())) {
                mayBeThere.set(false);
                target.add(record);
                save(record.facts().key(), target.indexSize());
            }
        });
    }

    private Cursor savedCursor() throws IOException {
        if (!Files.exists(cursorFile)) {
            return Cursor.START;
        }
        Matcher fields = CURSOR.matcher(new String(Files.readAllBytes(cursorFile), UTF_8));
        return fields.lookingAt()
                ? new Cursor(new JobKey(fields.group(1)), Long.parseLong(fields.group(2)))
                : Cursor.START;
    }

    /** In place, which needs no free space. A cursor that is lost or behind costs only a second look. */
    private void save(JobKey key, long indexSize) throws IOException {
        try (FileChannel file = GuardedFiles.openPrivate(cursorFile)) {
            RecordFile.writeWhole(file, ("format 1 key " + key + " index " + indexSize + "\n").getBytes(UTF_8), 0);
        }
    }
}
