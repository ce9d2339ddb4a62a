package org.cgwarden.record;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.config.Settings;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Inode;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends this node's history and its running jobs to the database, on a thread of its own that nothing waits for. It is
 * connected only while it sends.
 */
public final class DatabaseWriter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DatabaseWriter.class);
    private static final Pattern CURSOR = Pattern.compile("format 1 key ([0-9a-f]{16})\n");

    /** Records that end in quick succession share a connection. */
    private static final long PAUSE_MILLIS = 1000;

    private static final long LONGEST_RETRY_MILLIS = 20_000;
    private static final Duration LOOK_FOR_NEW_JOBS = Duration.ofSeconds(20);
    private static final Duration REFRESH = Duration.ofMinutes(2);

    private final Settings.Database settings;
    private final Path cursorFile;
    private final History history;
    private final Supplier<List<JobRecord>> running;
    private final Backlog backlog = new Backlog();
    private final Semaphore added = new Semaphore(0);
    private final Thread thread = new Thread(this::sendUntilClosed, "database");

    /** The last record that was sent. */
    private @Nullable JobKey cursor;

    /** The cursor, if the database is known not to keep that record. */
    private @Nullable JobKey unkept;

    private boolean caughtUpOnce;
    private Set<JobKey> shown = Set.of();
    private long lookedAt = System.nanoTime() - LOOK_FOR_NEW_JOBS.toNanos();
    private long refreshedAt = System.nanoTime() - REFRESH.toNanos();
    private @Nullable String loggedFault;

    public DatabaseWriter(
            Settings.Database settings, Path stateDir, History history, Supplier<List<JobRecord>> running) {
        this.settings = settings;
        this.cursorFile = stateDir.resolve("database.cursor");
        this.history = history;
        this.running = running;
    }

    /** Begins with whatever earlier agents left unsent. */
    public void start() {
        thread.setDaemon(true);
        thread.start();
    }

    /** Call after each append to the history. Never blocks. */
    public void recordAdded() {
        backlog.add(1);
        if (added.availablePermits() == 0) {
            added.release();
        }
    }

    /** How many records the database has yet to get. Never blocks. */
    public long waiting() {
        return backlog.size();
    }

    /** Does not wait: the next writer finishes what this one began. */
    @Override
    public void close() {
        thread.interrupt();
    }

    private void sendUntilClosed() {
        resume();
        long retryMillis = 0;
        try {
            while (!Thread.currentThread().isInterrupted()) {
                added.drainPermits();
                if (tryToSend()) {
                    retryMillis = 0;
                    Thread.sleep(PAUSE_MILLIS);
                    added.tryAcquire(lookedAt + LOOK_FOR_NEW_JOBS.toNanos() - System.nanoTime(), TimeUnit.NANOSECONDS);
                } else {
                    retryMillis = Math.min(LONGEST_RETRY_MILLIS, Math.max(PAUSE_MILLIS, retryMillis * 2));
                    // All nodes lose the database together, and must not return together.
                    Thread.sleep(ThreadLocalRandom.current().nextLong(retryMillis / 2, retryMillis));
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void resume() {
        try {
            if (Files.exists(cursorFile) && Inode.of(cursorFile).isGuardedFile()) {
                Matcher saved = CURSOR.matcher(Files.readString(cursorFile, ISO_8859_1));
                cursor = saved.lookingAt() ? new JobKey(saved.group(1)) : null;
            }
            backlog.add(history.countAfter(cursor));
        } catch (IOException e) {
            LOG.warn("cannot tell which records the database has: {}", FileFaults.withFile(e));
        }
    }

    private boolean tryToSend() {
        String fault;
        try {
            send();
            if (loggedFault != null) {
                LOG.info("{} has caught up", Database.name(settings));
            }
            loggedFault = null;
            return true;
        } catch (SQLException e) {
            fault = Database.cause(e);
        } catch (IOException | RuntimeException e) {
            fault = FileFaults.withFile(e);
        }
        if (!fault.equals(loggedFault) && !Thread.currentThread().isInterrupted()) {
            LOG.warn("cannot write to {} ({}): records wait in the history", Database.name(settings), fault);
        }
        loggedFault = fault;
        return false;
    }

    private void send() throws SQLException, IOException {
        long now = System.nanoTime();
        boolean look = now - lookedAt >= LOOK_FOR_NEW_JOBS.toNanos();
        boolean refresh = look && now - refreshedAt >= REFRESH.toNanos();
        List<JobRecord> jobs = look ? running.get() : List.of();
        List<JobRecord> news = jobs.stream()
                .filter(job -> refresh || !shown.contains(job.facts().key()))
                .toList();
        if (!caughtUpOnce || backlog.size() > 0 || !news.isEmpty()) {
            try (Database database = Database.open(settings, Database.Patience.NODE)) {
                DatabaseRows rows = new DatabaseRows(database, this::refused);
                rows.showRunning(news);
                catchUp(rows);
            }
        }
        if (look) {
            shown = jobs.stream().map(job -> job.facts().key()).collect(Collectors.toSet());
            lookedAt = now;
            refreshedAt = refresh ? now : refreshedAt;
        }
    }

    private void catchUp(DatabaseRows rows) throws SQLException, IOException {
        // A database that lacks the last record is a new one, or was restored from a backup.
        if (cursor != null && !cursor.equals(unkept) && !rows.holds(cursor)) {
            cursor = null;
        }
        backlog.beginPass();
        List<JobRecord> batch = new ArrayList<>();
        try {
            history.scanAfter(cursor, record -> {
                batch.add(record);
                if (batch.size() == DatabaseRows.BATCH) {
                    try {
                        flush(batch, rows);
                    } catch (SQLException e) {
                        throw new IOException(e);
                    }
                }
            });
        } catch (IOException e) {
            if (e.getCause() instanceof SQLException failure) {
                throw failure;
            }
            throw e;
        }
        flush(batch, rows);
        backlog.endPass();
        caughtUpOnce = true;
    }

    private void flush(List<JobRecord> batch, DatabaseRows rows) throws SQLException {
        if (batch.isEmpty()) {
            return;
        }
        JobKey last = batch.get(batch.size() - 1).facts().key();
        boolean kept = rows.addEnded(batch) == batch.size() || rows.holds(last);
        unkept = kept ? null : last;
        cursor = last;
        backlog.passed(batch.size());
        batch.clear();
        try (FileChannel file = GuardedFiles.openPrivate(cursorFile)) {
            RecordFile.writeWhole(file, ("format 1 key " + last + "\n").getBytes(ISO_8859_1), 0);
        } catch (IOException e) {
            // That costs only the next agent a second sending.
            LOG.debug("cannot save {}", cursorFile, e);
        }
    }

    private void refused(JobRecord record, String why) {
        LOG.warn(
                "{} does not take the record of job {} ({})",
                Database.name(settings),
                record.facts().id(),
                why);
    }
}
