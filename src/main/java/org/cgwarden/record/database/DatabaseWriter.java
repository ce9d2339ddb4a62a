package org.cgwarden.record.database;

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
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.cgwarden.record.StoreWriter;
import org.cgwarden.record.history.History;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends this node's history and its running jobs to the database. It is connected only while it sends. */
public final class DatabaseWriter extends StoreWriter {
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
        super("database");
        this.settings = settings;
        this.cursorFile = stateDir.resolve("database.cursor");
        this.history = history;
        this.running = running;
    }

    @Override
    protected void writeUntilInterrupted() throws InterruptedException {
        resume();
        long retryMillis = 0;
        long pauseMillis = PAUSE_MILLIS;
        while (!Thread.currentThread().isInterrupted()) {
            added.drainPermits();
            if (tryToSend()) {
                retryMillis = 0;
                Thread.sleep(Math.max(PAUSE_MILLIS, Math.min(pauseMillis, millisUntilLook())));
                pauseMillis = nextPause(pauseMillis, backlog.size());
                added.tryAcquire(millisUntilLook(), TimeUnit.MILLISECONDS);
            } else {
                retryMillis = Math.min(LONGEST_RETRY_MILLIS, Math.max(PAUSE_MILLIS, retryMillis * 2));
                // All nodes lose the database together, and must not return together.
                Thread.sleep(ThreadLocalRandom.current().nextLong(retryMillis / 2, retryMillis));
            }
        }
    }

    /** A connection costs the server as much as a hundred records, so a node with a stream of them makes few. */
    public static long nextPause(long millis, long recordsMeanwhile) {
        return recordsMeanwhile == 0 ? PAUSE_MILLIS : Math.min(2 * millis, LOOK_FOR_NEW_JOBS.toMillis());
    }

    private long millisUntilLook() {
        return LOOK_FOR_NEW_JOBS.minusNanos(System.nanoTime() - lookedAt).toMillis() + 1;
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
