package org.cgwarden.record.database;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Warning;
import org.cgwarden.record.NodeJoiner;
import org.cgwarden.record.Query;
import org.cgwarden.record.RecordStore;
import org.cgwarden.record.Selection;
import org.cgwarden.record.StoredRecord;
import org.cgwarden.report.listing.RunningJob;
import org.cgwarden.report.listing.WasteSummary;
import org.jspecify.annotations.Nullable;

/** Reads the database for one query. */
public final class DatabaseReader implements RecordStore {
    /** A running job is silent once its node has missed five refreshes. */
    private static final Duration SILENT_AFTER = Duration.ofMinutes(10);

    /** After the database has not answered, owners get an error at once for this long. */
    private static final Duration REST = Duration.ofSeconds(10);

    private static final Map<String, Long> SILENT_AT = new ConcurrentHashMap<>();
    private static final String NEWEST = " ORDER BY ended DESC LIMIT " + (NodeJoiner.CAPACITY + 1);
    private static final String ENDED = "SELECT key, record, ended, null::timestamptz AS as_of FROM cgwarden.jobs";
    private static final String NOT_ENDED = " AND NOT EXISTS (SELECT FROM cgwarden.jobs WHERE jobs.key = running.key)";
    private static final String RECORD_AND_AGE =
            "SELECT record, as_of, as_of < now() - interval '" + SILENT_AFTER.toSeconds() + " s'";
    private static final int BYTES_PER_KEY = 100;

    private final Settings.Database settings;
    private final Query query;

    /** The keys of the visited records, oldest first. They are read again in about this order. */
    private final List<Long> listed = new ArrayList<>();

    private final Map<Long, String> held = new HashMap<>();
    private int heldUntil = Database.ROWS_A_FETCH;
    private @Nullable Database database;
    private int longestRecord;
    private boolean failed;
    private boolean asking;

    private interface Question {
        void ask(Database database) throws SQLException;
    }

    private record Running(StoredRecord.Bookmark row, Instant asOf, boolean silent) implements StoredRecord.Bookmark {
        @Override
        public Optional<JobRecord> read() {
            return row.read().map(job -> silent && job.ended() == null ? inDoubt(job) : job);
        }
    }

    public DatabaseReader(Settings.Database settings, Query query) {
        this.settings = settings;
        this.query = query;
    }

    @Override
    public void list(Selection wanted, Consumer<StoredRecord> visitor) {
        DatabaseCondition chosen = new DatabaseCondition(query.onlyOwner(), wanted);
        // OFFSET makes the planner use the indexes by id, and not by date: the chosen jobs may be few and old.
        visit(ENDED + chosen.sql() + (wanted.ids().isEmpty() ? "" : " OFFSET 0"), chosen.values(), visitor);
    }

    /** Uses one statement, so that a job which ends meanwhile is seen exactly once. */
    @Override
    public void find(JobId name, Consumer<StoredRecord> visitor) {
        DatabaseCondition named = new DatabaseCondition(query.onlyOwner(), Selection.of(name));
        visit(withRunning(named), twice(named), visitor);
    }

    private static String withRunning(DatabaseCondition condition) {
        return "(" + ENDED + condition.sql() + " OFFSET 0) UNION ALL SELECT key, record, as_of, as_of FROM"
                + " cgwarden.running" + condition.sql()
                + NOT_ENDED;
    }

    private static List<Object> twice(DatabaseCondition condition) {
        return Lists.newArrayList(Iterables.concat(condition.values(), condition.values()));
    }

    @Override
    public void listIds(Selection wanted, BiConsumer<String, Instant> visitor) {
        DatabaseCondition chosen = new DatabaseCondition(query.onlyOwner(), wanted);
        ask(open -> open.stream(
                "SELECT job, ended FROM cgwarden.jobs" + chosen.sql() + NEWEST,
                chosen.values(),
                row -> visitor.accept(
                        row.getString(1), row.getObject(2, OffsetDateTime.class).toInstant())));
    }

    /** Visits the newest of those rows, oldest first. */
    private void visit(String rows, List<Object> values, Consumer<StoredRecord> visitor) {
        String sql = RECORD_AND_AGE + " FROM (SELECT * FROM (" + rows + ") AS chosen" + NEWEST
                + ") AS newest ORDER BY ended";
        ask(open -> open.stream(sql, values, row -> {
            String stored = row.getString(1);
            Optional<JobRecord> record = DatabaseText.record(stored);
            if (record.isEmpty()) {
                query.leftOut(Database.name(settings));
                return;
            }
            StoredRecord.Bookmark bookmark = bookmark(record.get().facts().key().number(), stored);
            OffsetDateTime asOf = row.getObject(2, OffsetDateTime.class);
            visitor.accept(StoredRecord.of(
                    record.get(),
                    asOf == null ? bookmark : new Running(bookmark, asOf.toInstant(), row.getBoolean(3)),
                    0));
        }));
    }

    /**
     * Visits the jobs that run now, oldest first: all, or a job or an array's tasks, or those with one of the ids. Their
     * records may lack their timelines unless {@code whole} is set.
     */
    public void forEachRunning(@Nullable JobId name, Set<String> ids, boolean whole, Consumer<RunningJob> visitor) {
        DatabaseCondition chosen = new DatabaseCondition(query.onlyOwner(), Selection.of(name));
        chosen.and("job = ANY (?)", ids.isEmpty() ? null : ids.toArray(String[]::new));
        String sql = RECORD_AND_AGE
                + " FROM cgwarden.running" + chosen.sql()
                + NOT_ENDED
                + " ORDER BY min(started) OVER (PARTITION BY job), length(job), job";
        RunningRows rows = new RunningRows(query, visitor);
        ask(open -> {
            open.stream(sql, chosen.values(), row -> {
                String stored = row.getString(1);
                reserveFetch(stored);
                Optional<JobRecord> record = whole ? DatabaseText.record(stored) : RunningRows.recordForTable(stored);
                if (record.isEmpty()) {
                    query.leftOut(Database.name(settings));
                    return;
                }
                Running bookmark = new Running(
                        () -> record, row.getObject(2, OffsetDateTime.class).toInstant(), row.getBoolean(3));
                rows.add(record.get(), bookmark);
            });
            rows.flush();
        });
    }

    private static JobRecord inDoubt(JobRecord job) {
        JobRecord.Wording words = job.wording();
        return new JobRecord(
                job.facts(),
                job.cpus(),
                job.watched(),
                job.limits(),
                Phase.UNKNOWN,
                job.verdict(),
                job.exitStatus(),
                job.ended(),
                job.wall(),
                job.suspended(),
                job.idle(),
                job.usage(),
                job.exceeded(),
                Lists.asList(
                        Warning.worded(
                                Warning.Kind.OTHER,
                                job.facts().node() + " has stopped telling of this job, which may no longer run"),
                        job.warnings().toArray(Warning[]::new)),
                job.message(),
                new JobRecord.Wording(words.scheduler(), words.mode(), "silent", words.reason(), words.exceeded()));
    }

    private void reserveFetch(String stored) {
        if (stored.length() > longestRecord) {
            // The driver holds one fetch of records, and this class another.
            query.reserve(2L * Database.ROWS_A_FETCH * (stored.length() - longestRecord));
            longestRecord = stored.length();
        }
    }

    private StoredRecord.Bookmark bookmark(long key, String stored) {
        reserveFetch(stored);
        int index = listed.size();
        listed.add(key);
        if (index < Database.ROWS_A_FETCH) {
            held.put(key, stored);
        }
        return () -> read(index);
    }

    private Optional<JobRecord> read(int index) {
        Long key = listed.get(index);
        if (index >= heldUntil) {
            held.clear();
            heldUntil = Math.min(listed.size(), index + Database.ROWS_A_FETCH);
            held.putAll(fetch(listed.subList(index, heldUntil)));
        }
        return Optional.ofNullable((held.containsKey(key) ? held : fetch(List.of(key))).get(key))
                .flatMap(DatabaseText::record);
    }

    private Map<Long, String> fetch(List<Long> keys) {
        Map<Long, String> found = new HashMap<>();
        DatabaseCondition these = new DatabaseCondition(query.onlyOwner(), Selection.of(null));
        these.and("key = ANY (?)", hex(keys.stream()));
        ask(open -> open.query(
                withRunning(these),
                twice(these),
                row -> found.put(HexFormat.fromHexDigitsToLong(row.getString(1)), row.getString(2))));
        return found;
    }

    private static String[] hex(Stream<Long> keys) {
        return keys.map(HexFormat.of()::toHexDigits).toArray(String[]::new);
    }

    @Override
    public void listRunning(Consumer<StoredRecord> visitor) {
        DatabaseCondition visible = new DatabaseCondition(query.onlyOwner(), Selection.of(null));
        String sql = "SELECT record, as_of FROM cgwarden.running" + visible.sql() + NOT_ENDED;
        ask(open -> open.stream(sql, visible.values(), row -> {
            Instant asOf = row.getObject(2, OffsetDateTime.class).toInstant();
            DatabaseText.record(row.getString(1))
                    .ifPresentOrElse(
                            job -> visitor.accept(StoredRecord.running(job, asOf)),
                            () -> query.leftOut(Database.name(settings)));
        }));
    }

    @Override
    public void sumUp(Selection wanted, long[] counted, Set<String> ids, WasteSummary summary) {
        DatabaseCondition condition = new DatabaseCondition(query.onlyOwner(), wanted);
        query.reserve((long) BYTES_PER_KEY * counted.length);
        condition.and(
                "NOT EXISTS (SELECT FROM unnest(?) AS counted WHERE counted = key)",
                counted.length == 0 ? null : hex(Arrays.stream(counted).boxed()));
        ask(open -> new DatabaseSummary(condition, summary).read(open, ids));
    }

    private void ask(Question question) {
        Uid onlyOwner = query.onlyOwner();
        if (failed) {
            return;
        }
        Long silentAt = SILENT_AT.get(settings.url());
        if (database == null
                && onlyOwner != null
                && silentAt != null
                && System.nanoTime() - silentAt < REST.toNanos()) {
            note("it did not answer a moment ago");
            return;
        }
        boolean nested = asking;
        asking = true;
        try {
            if (database == null) {
                database =
                        Database.open(settings, onlyOwner == null ? Database.Patience.ROOT : Database.Patience.OWNER);
            }
            question.ask(database);
            // A pooler gets the server's connection back while the caller reads the answer.
            if (!nested) {
                database.rollback();
            }
        } catch (SQLException e) {
            if (Database.isSilence(e)) {
                SILENT_AT.put(settings.url(), System.nanoTime());
            }
            note(
                    "57014".equals(e.getSQLState())
                            ? "it takes too long: choose fewer jobs with --since"
                            : onlyOwner == null ? Database.cause(e) : causeForOwner(e));
        } finally {
            asking = nested;
        }
    }

    /**
     * A failure without an SQL state comes from cgwarden, and ends with a remedy for root. An owner is not shown that.
     */
    private static String causeForOwner(SQLException failure) {
        String cause = Database.cause(failure);
        return (failure.getSQLState() == null ? cause.replaceFirst(": [^:]*$", "") : cause)
                + ": ask an admin to run cgwarden check";
    }

    private void note(String cause) {
        failed = true;
        query.failed(Database.name(settings), cause);
    }

    @Override
    public void close() {
        if (database != null) {
            database.close();
        }
    }
}
