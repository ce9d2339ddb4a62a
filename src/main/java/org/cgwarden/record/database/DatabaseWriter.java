package org.cgwarden.record.database;

import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.history.Cursor;
import org.cgwarden.record.history.History;
import org.cgwarden.record.history.HistoryFollower;
import org.cgwarden.record.history.HistorySnapshot;
import org.cgwarden.tools.Backoff;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends this node's history and its running jobs to the database. The agent is connected only while it sends. */
public final class DatabaseWriter extends HistoryFollower {
    private static final Logger LOG = LoggerFactory.getLogger(DatabaseWriter.class);
    /** A new running job is first sent within this time. */
    public static final Span LOOK_FOR_NEW_JOBS = Span.seconds(20);
    /** Every running job is sent again this often. */
    private static final Span REFRESH = Span.seconds(120);
    /** Records that the database has refused are offered again when the agent starts, and then this often. */
    private static final Span OFFER_AGAIN = Span.seconds(24 * 3600);

    /**
     * The pause between two connections. It grows while jobs keep ending, because one connection costs the server as
     * much as a hundred records.
     */
    private static final Backoff PAUSES = new Backoff(Span.seconds(1), LOOK_FOR_NEW_JOBS);

    private final Settings.Database settings;
    private final Supplier<List<JobRecord>> running;
    private final RefusedRecords refused;

    /** The key of the cursor's record, if the database is known to have refused or pruned that record. */
    private JobKey unkept = Cursor.START.last();

    private boolean caughtUpOnce;
    private Set<JobKey> shown = Set.of();
    private Span nextLook = Span.ZERO;
    private Span nextRefresh = Span.ZERO;
    private Span nextOffer = Span.ZERO;
    private Span pause = PAUSES.first();

    public DatabaseWriter(
            Settings.Database settings, Path stateDir, History history, Supplier<List<JobRecord>> running) {
        super("database", Database.name(settings), stateDir, history);
        this.settings = settings;
        this.running = running;
        refused = new RefusedRecords(stateDir);
    }

    @Override
    public long setAside() {
        return refused.count();
    }

    @Override
    protected void rest() throws InterruptedException {
        Span untilLook = nextLook.minus(Span.sinceBoot());
        TimeUnit.NANOSECONDS.sleep(Comparators.max(PAUSES.first(), Comparators.min(pause, untilLook))
                .nanos());
        pause = nextPause(pause, waiting());
        awaitRecord(nextLook.minus(Span.sinceBoot()));
    }

    public static Span nextPause(Span last, long recordsMeanwhile) {
        return recordsMeanwhile == 0 ? PAUSES.first() : PAUSES.after(last);
    }

    @Override
    protected void send() throws IOException {
        Span now = Span.sinceBoot();
        boolean look = !nextLook.exceeds(now);
        boolean refresh = look && !nextRefresh.exceeds(now);
        List<JobRecord> jobs = look ? running.get() : List.of();
        List<JobRecord> news = jobs.stream()
                .filter(job -> refresh || !shown.contains(job.facts().key()))
                .toList();
        boolean offer = !nextOffer.exceeds(now);
        List<Path> again = offer ? refused.list() : List.of();
        if (!caughtUpOnce || waiting() > 0 || !news.isEmpty() || !again.isEmpty()) {
            try (Database database = Database.open(settings, Database.Patience.NODE)) {
                DatabaseRows rows = new DatabaseRows(database);
                if (offer) {
                    offerAgain(again, rows);
                    nextOffer = now.plus(OFFER_AGAIN);
                }
                rows.showRunning(
                        news,
                        (job, why) -> LOG.warn(
                                "{} does not take running job {} ({})",
                                Database.name(settings),
                                job.facts().id(),
                                why));
                catchUp(rows);
            } catch (SQLException e) {
                throw new IOException(Database.cause(e), e);
            }
        }
        if (look) {
            shown = jobs.stream().map(job -> job.facts().key()).collect(Collectors.toSet());
            nextLook = now.plus(LOOK_FOR_NEW_JOBS);
            nextRefresh = refresh ? now.plus(REFRESH) : nextRefresh;
        }
    }

    /** Sends the refused records again, since the admin may have mended the cause. */
    private void offerAgain(List<Path> files, DatabaseRows rows) throws SQLException, IOException {
        for (List<Path> batch : Lists.partition(files, DatabaseRows.BATCH)) {
            List<JobRecord> records = RefusedRecords.read(batch);
            Set<JobRecord> taken = new HashSet<>(records);
            rows.addEnded(records, (job, why) -> taken.remove(job));
            for (JobRecord job : taken) {
                refused.remove(job);
            }
        }
        refused.list();
    }

    private void catchUp(DatabaseRows rows) throws SQLException, IOException {
        // If the database lacks the last record that was sent, it was restored from a backup: send everything again.
        JobKey last = cursor().last();
        if (!last.equals(unkept) && !rows.holds(last)) {
            unkept = Cursor.START.last();
            startAfresh();
        }
        List<JobRecord> batch = new ArrayList<>();
        try (HistorySnapshot history = snapshot()) {
            history.scan(history.after(cursor().last()), null, record -> {
                batch.add(record);
                if (batch.size() == DatabaseRows.BATCH) {
                    flush(batch, rows);
                }
            });
        }
        if (!batch.isEmpty()) {
            flush(batch, rows);
        }
        caughtUpOnce = true;
    }

    private void flush(List<JobRecord> batch, DatabaseRows rows) throws IOException {
        JobKey last = batch.get(batch.size() - 1).facts().key();
        Map<JobRecord, String> faults = new LinkedHashMap<>();
        try {
            if (rows.addEnded(batch, faults::put) < batch.size() && !rows.holds(last)) {
                unkept = last;
            }
        } catch (SQLException e) {
            throw new IOException(Database.cause(e), e);
        }
        for (Map.Entry<JobRecord, String> fault : faults.entrySet()) {
            Path file = refused.keep(fault.getKey());
            LOG.warn(
                    "{} does not take the record of job {} ({}): it is kept in {}",
                    Database.name(settings),
                    fault.getKey().facts().id(),
                    fault.getValue(),
                    file);
        }
        moveCursor(cursor().movedTo(last), batch.size());
        saveCursor();
        batch.clear();
    }
}
