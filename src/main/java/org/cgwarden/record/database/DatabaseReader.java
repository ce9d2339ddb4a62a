package org.cgwarden.record.database;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Uid;
import org.cgwarden.model.Warning;
import org.cgwarden.record.Bookmark;
import org.cgwarden.record.NodeJoiner;
import org.cgwarden.record.Selection;
import org.cgwarden.report.Grouping;
import org.cgwarden.report.WasteSummary;
import org.jspecify.annotations.Nullable;

/** One question's look into the database. It never hangs and never throws: {@link #problem} says what went wrong. */
public final class DatabaseReader implements AutoCloseable {
    /** Five of a node's refreshes. */
    private static final Duration SILENT_AFTER = Duration.ofMinutes(10);

    /** After one owner has waited in vain, the others are told at once for this long. */
    private static final Duration REST = Duration.ofSeconds(10);

    private static final Map<String, Long> SILENT_AT = new ConcurrentHashMap<>();
    private static final String NEWEST = " ORDER BY ended DESC LIMIT " + (NodeJoiner.CAPACITY + 1);
    private static final int RECORDS_HELD = 200;
    private static final int FEW_GROUPS = 2000;

    private static final String SUMS = ", count(*), count(*) FILTER (WHERE killed), sum(core_hours),"
            + " sum(wasted_core_hours), sum(memory_gib_hours), sum(wasted_memory_gib_hours)";

    private final Settings.Database settings;
    private final @Nullable Uid onlyOwner;

    /** The keys of the ended records that were visited, oldest first, which is about how they are read again. */
    private final List<Long> listed = new ArrayList<>();

    private final Map<Long, String> held = new HashMap<>();
    private int heldUntil = RECORDS_HELD;
    private @Nullable Database database;
    private @Nullable String problem;

    private interface Question {
        void ask(Database database) throws SQLException;
    }

    private record Running(JobRecord record, Instant asOf) implements Bookmark {
        @Override
        public Optional<JobRecord> read() {
            return Optional.of(record);
        }
    }

    private record Group(@Nullable String name, Uid uid, WasteSummary.Sums sums) {}

    public DatabaseReader(Settings.Database settings, @Nullable Uid onlyOwner) {
        this.settings = settings;
        this.onlyOwner = onlyOwner;
    }

    /** Visits the records of a job or of an array's tasks, running ones too. */
    public void find(JobId name, BiConsumer<JobRecord, Bookmark> visitor) {
        DatabaseCondition named = new DatabaseCondition(onlyOwner).named(name);
        // One statement, so that a job which ends meanwhile is seen once. OFFSET keeps the planner to the indexes by
        // id.
        String sql = "SELECT key, record, as_of, as_of < now() - interval '" + SILENT_AFTER.toSeconds() + " s' FROM ("
                + "SELECT * FROM (SELECT key, record, ended, null::timestamptz AS as_of FROM cgwarden.jobs"
                + named.sql() + " OFFSET 0) AS done UNION ALL SELECT key, record, as_of, as_of FROM cgwarden.running"
                + named.sql() + " AND NOT EXISTS (SELECT FROM cgwarden.jobs WHERE jobs.key = running.key)" + NEWEST
                + ") AS newest ORDER BY ended";
        List<Object> values = Lists.newArrayList(Iterables.concat(named.values(), named.values()));
        ask(open -> open.stream(sql, values, row -> {
            OffsetDateTime asOf = row.getObject(3, OffsetDateTime.class);
            if (asOf == null) {
                visitEnded(row, visitor);
            } else {
                boolean silent = row.getBoolean(4);
                DatabaseText.record(row.getString(2))
                        .map(job -> silent ? inDoubt(job) : job)
                        .ifPresent(job -> visitor.accept(job, new Running(job, asOf.toInstant())));
            }
        }));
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

    /** Visits the newest chosen records. */
    public void list(Selection wanted, BiConsumer<JobRecord, Bookmark> visitor) {
        DatabaseCondition chosen = new DatabaseCondition(onlyOwner).chosenBy(wanted);
        listFrom("cgwarden.jobs" + chosen.sql(), chosen, visitor);
    }

    /** Visits the newest records, from that time on, that share their id with a chosen one or have one of these. */
    public void listWithOtherNodes(
            Selection wanted, Set<String> ids, Instant since, BiConsumer<JobRecord, Bookmark> visitor) {
        DatabaseCondition chosen = new DatabaseCondition(onlyOwner).chosenBy(wanted);
        List<Object> values = new ArrayList<>(chosen.values());
        values.add(ids.toArray(String[]::new));
        String chosenIds = "SELECT job FROM cgwarden.jobs" + chosen.sql() + NEWEST;
        DatabaseCondition related = new DatabaseCondition(onlyOwner)
                .and("job = ANY (ARRAY((" + chosenIds + ") UNION SELECT unnest(?)))", values)
                .and("ended >= ?", List.of(since));
        // OFFSET keeps the planner to the index by id: the chosen jobs may be few and old.
        listFrom(
                "(SELECT key, record, ended FROM cgwarden.jobs" + related.sql() + " OFFSET 0) AS related",
                related,
                visitor);
    }

    private void listFrom(String rows, DatabaseCondition condition, BiConsumer<JobRecord, Bookmark> visitor) {
        String sql = "SELECT key, record FROM (SELECT key, record, ended FROM " + rows + NEWEST
                + ") AS newest ORDER BY ended";
        ask(open -> open.stream(sql, condition.values(), row -> visitEnded(row, visitor)));
    }

    private void visitEnded(ResultSet row, BiConsumer<JobRecord, Bookmark> visitor) throws SQLException {
        String stored = row.getString(2);
        DatabaseText.record(stored).ifPresent(record -> {
            int index = listed.size();
            listed.add(record.facts().key().number());
            if (index < RECORDS_HELD) {
                held.put(listed.get(index), stored);
            }
            visitor.accept(record, () -> read(index));
        });
    }

    private Optional<JobRecord> read(int index) {
        Long key = listed.get(index);
        if (index >= heldUntil) {
            held.clear();
            heldUntil = Math.min(listed.size(), index + RECORDS_HELD);
            held.putAll(fetch(listed.subList(index, heldUntil)));
        }
        return Optional.ofNullable((held.containsKey(key) ? held : fetch(List.of(key))).get(key))
                .flatMap(DatabaseText::record);
    }

    private Map<Long, String> fetch(List<Long> keys) {
        Map<Long, String> found = new HashMap<>();
        DatabaseCondition these = new DatabaseCondition(onlyOwner).and("key = ANY (?)", hex(keys.stream()));
        ask(open -> open.query(
                "SELECT key, record FROM cgwarden.jobs" + these.sql(),
                these.values(),
                row -> found.put(HexFormat.fromHexDigitsToLong(row.getString(1)), row.getString(2))));
        return found;
    }

    /** One value: an array of those keys. */
    private static List<String[]> hex(Stream<Long> keys) {
        return Collections.singletonList(keys.map(HexFormat.of()::toHexDigits).toArray(String[]::new));
    }

    /** Adds the chosen records to the summary, but for those with the keys that it has already. */
    public void sumUp(Selection wanted, long[] counted, WasteSummary summary) {
        DatabaseCondition condition = new DatabaseCondition(onlyOwner).chosenBy(wanted);
        if (counted.length > 0) {
            condition.and(
                    "NOT EXISTS (SELECT FROM unnest(?) AS counted WHERE counted = key)",
                    hex(Arrays.stream(counted).boxed()));
        }
        Grouping by = summary.by();
        String enough = Stream.of("enough_memory_bytes", "enough_slots", "enough_wall_seconds")
                .map(column -> by == Grouping.NAME
                        ? ", CASE WHEN count(" + column + ") = count(*) THEN max(" + column + ") END"
                        : ", null::bigint")
                .collect(Collectors.joining());
        String sql = "SELECT " + (by == Grouping.USER ? "min(user_name), uid" : by.word() + ", 0") + SUMS + enough
                + " FROM cgwarden.jobs" + condition.sql() + " GROUP BY " + (by == Grouping.USER ? "uid" : by.word());
        Consumer<Group> add = group -> summary.add(group.name(), group.uid(), group.sums());
        ask(open -> {
            List<Group> groups = new ArrayList<>();
            open.query(sql + " LIMIT " + FEW_GROUPS, condition.values(), row -> groups.add(group(row)));
            if (groups.size() < FEW_GROUPS) {
                groups.forEach(add);
            } else {
                open.stream(sql, condition.values(), row -> add.accept(group(row)));
            }
        });
    }

    private static Group group(ResultSet row) throws SQLException {
        String name = row.getString(1);
        return new Group(
                name == null ? null : DatabaseText.text(name),
                new Uid(row.getLong(2)),
                new WasteSummary.Sums(
                        row.getLong(3),
                        row.getLong(4),
                        row.getDouble(5),
                        row.getDouble(6),
                        row.getDouble(7),
                        row.getDouble(8),
                        row.getObject(9, Long.class),
                        row.getObject(10, Long.class),
                        row.getObject(11, Long.class)));
    }

    private void ask(Question question) {
        if (problem != null) {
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
        try {
            if (database == null) {
                database =
                        Database.open(settings, onlyOwner == null ? Database.Patience.ROOT : Database.Patience.OWNER);
            }
            question.ask(database);
        } catch (SQLException e) {
            if (Database.isSilence(e)) {
                SILENT_AT.put(settings.url(), System.nanoTime());
            }
            note(
                    "57014".equals(e.getSQLState())
                            ? "it takes too long: choose fewer jobs with --since"
                            : onlyOwner == null ? Database.cause(e) : causeForOwner(e));
        }
    }

    /** A failure without a state is cgwarden's own finding, and ends with a remedy that only root can apply. */
    private static String causeForOwner(SQLException failure) {
        String cause = Database.cause(failure);
        return (failure.getSQLState() == null ? cause.replaceFirst(": [^:]*$", "") : cause)
                + ": ask an admin to run cgwarden check";
    }

    private void note(String cause) {
        problem = "cannot read " + Database.name(settings) + " (" + cause + ")";
    }

    /** Why the answers may lack records. */
    public Optional<String> problem() {
        return Optional.ofNullable(problem);
    }

    @Override
    public void close() {
        if (database != null) {
            database.close();
        }
    }
}
