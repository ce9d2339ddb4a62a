package org.cgwarden.record.database;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.record.Attribute;
import org.cgwarden.report.Needs;
import org.cgwarden.report.StoredNeeds;
import org.cgwarden.report.listing.PastRuns;
import org.cgwarden.report.listing.Sums;
import org.jspecify.annotations.Nullable;

/** Turns records into rows, a batch in one statement. Sending a record again changes nothing. */
final class DatabaseRows {
    /** The most records that go in one statement. */
    static final int BATCH = 200;

    private static final String NUMBER = "double precision";

    /** Each value is sent as text, and {@code cast} makes it the column's type. */
    private record Column(String name, String cast, Function<Row, @Nullable Object> value) {}

    private record Row(JobRecord job, JobFacts facts, Sums sums, Needs needs) {}

    /** The columns of {@code cgwarden.jobs}, besides those of {@link Attribute} and {@link Sums}. */
    private static final List<Column> COLUMNS = List.of(
            text("key", row -> row.facts.key()),
            text("job", row -> row.facts.id()),
            text("array_job", row -> row.facts.id().array().orElse(null)),
            text(
                    "scheduler_job",
                    row -> Optional.ofNullable(row.facts.origin())
                            .map(Origin::nativeId)
                            .orElse(null)),
            typed("uid", "bigint", row -> row.facts.uid()),
            typed("slots", "integer", row -> row.facts.slots()),
            typed("started", "timestamptz", row -> row.facts.started()),
            typed("record", "json", Row::job),
            text("attempt", row -> row.facts.attempt()),
            text("scheduler", row -> row.job.wording().scheduler()),
            text("mode", row -> row.job.wording().mode()),
            text("reason", row -> row.job.wording().reason()),
            new Column(
                    "exceeded",
                    "string_to_array(exceeded, ',')",
                    row -> String.join(",", row.job.wording().exceeded())),
            typed("ended", "timestamptz", row -> Objects.requireNonNullElse(row.job.ended(), row.facts.started())),
            typed("exit_status", "integer", row -> row.job.exitStatus()),
            typed("killed", "boolean", row -> row.job.wasKilled()),
            typed("failed", "boolean", row -> row.job.hasFailed()),
            newlyNullable(
                    "gpu_count",
                    "integer",
                    row -> row.job.has(Warning.Kind.GPUS_UNKNOWN)
                            ? null
                            : row.job.usage().gpus().held().size()),
            newlyNullable("wall_seconds", NUMBER, row -> row.job.wall()),
            newlyNullable(
                    "suspended_seconds", NUMBER, row -> row.job.suspended().total()),
            typed("cpu_seconds", NUMBER, row -> row.job.usage().cpu().total()),
            typed("cpu_efficiency", NUMBER, row -> row.job.cpuEfficiency()),
            typed("memory_peak_bytes", "bigint", row -> row.job.usage().memory().peak()),
            typed(
                    "memory_resident_bytes",
                    "bigint",
                    row -> Optional.ofNullable(row.job.usage().memory().mostResident())
                            .map(MemorySample::resident)
                            .orElse(null)),
            typed("oom_kills", "bigint", row -> row.job.usage().memory().oomKills()),
            typed("limit_memory_bytes", "bigint", row -> finite(row.job.limits().memory())),
            typed("limit_cpu_seconds", NUMBER, row -> finite(row.job.limits().cpuTime())),
            typed("limit_wall_seconds", NUMBER, row -> finite(row.job.limits().wallTime())),
            typed("enough_memory_bytes", "bigint", row -> row.needs.memory()),
            typed("enough_slots", "bigint", row -> row.needs.slots()),
            typed(
                    "enough_wall_seconds",
                    "bigint",
                    row -> row.needs.time() == null
                            ? null
                            : (long) Math.ceil(row.needs.time().toSeconds())));

    private static final Set<String> ALSO_IN_RUNNING =
            Set.of("key job array_job scheduler_job node user_name queue account uid slots started record".split(" "));

    /** The columns that decide where a row goes. In a plain row, every other column gets "1", which suits any type. */
    private static final Set<String> PLACING = Set.of("key", "node", "started", "ended");

    private static final Insert ENDED = new Insert(
            "jobs",
            columns().toList(),
            "WHERE ended::timestamptz >= (SELECT pruned_before FROM cgwarden.meta) ON CONFLICT DO NOTHING");

    private static final Insert RUNNING = new Insert(
            "running",
            columns().filter(column -> ALSO_IN_RUNNING.contains(column.name())).toList(),
            "WHERE NOT EXISTS (SELECT FROM cgwarden.jobs WHERE jobs.key = given.key)"
                    + " ON CONFLICT (key) DO UPDATE SET as_of = now(), record = excluded.record");

    private record Insert(String table, List<Column> columns, String ending) {
        String sql() {
            String names = columns.stream().map(Column::name).collect(Collectors.joining(", "));
            return "INSERT INTO cgwarden." + table + " (" + names + ") SELECT "
                    + columns.stream().map(Column::cast).collect(Collectors.joining(", ")) + " FROM unnest("
                    + String.join(", ", Collections.nCopies(columns.size(), "?")) + ") AS given (" + names + ") "
                    + ending;
        }
    }

    /** Is told of each record that the database refuses for its content, and why. */
    interface Refused {
        void accept(JobRecord record, String why);
    }

    private final Database database;

    DatabaseRows(Database database) {
        this.database = database;
    }

    /** Commits, and returns how many records were new. Records from before the last prune's day are left out. */
    @CanIgnoreReturnValue
    long addEnded(List<JobRecord> records, Refused refused) throws SQLException {
        return send(ENDED, records, refused);
    }

    void showRunning(List<JobRecord> records, Refused refused) throws SQLException {
        for (List<JobRecord> batch : Lists.partition(records, BATCH)) {
            send(RUNNING, batch, refused);
        }
    }

    boolean holds(JobKey key) throws SQLException {
        return database.number("SELECT count(*) FROM cgwarden.jobs WHERE key = ?", key.hex()) > 0;
    }

    @CanIgnoreReturnValue
    private long send(Insert insert, List<JobRecord> records, Refused refused) throws SQLException {
        if (records.isEmpty()) {
            return 0;
        }
        Object[] values;
        try {
            values = values(insert.columns(), records);
        } catch (ArithmeticException | IllegalArgumentException | Refusal e) {
            return sendInHalves(insert, records, refused, "its figures make no sense");
        }
        try {
            long added = database.update(insert.sql(), values);
            database.commit();
            return added;
        } catch (SQLException e) {
            // These states mean bad data, a broken constraint or a limit. Any other state is the database's own fault.
            if (!String.valueOf(e.getSQLState()).matches("(22|23|54)...")) {
                throw e;
            }
            database.rollback();
            if (records.size() == 1) {
                requireRoomForAPlainRow(insert, values);
            }
            return sendInHalves(insert, records, refused, Database.cause(e));
        }
    }

    /**
     * Throws if the database itself is at fault. The server gives the same states for its own troubles, such as a
     * wraparound, a missing partition or a sequence that has run out. So the record is to blame only if a row with none
     * of its content goes in. That row is then rolled back.
     */
    private void requireRoomForAPlainRow(Insert insert, Object[] row) throws SQLException {
        Object[] plain = new Object[row.length];
        Arrays.setAll(plain, n -> PLACING.contains(insert.columns().get(n).name()) ? row[n] : new String[] {"1"});
        database.update(insert.sql(), plain);
        database.rollback();
    }

    private long sendInHalves(Insert insert, List<JobRecord> records, Refused refused, String fault)
            throws SQLException {
        if (records.size() == 1) {
            refused.accept(records.get(0), fault);
            return 0;
        }
        int half = records.size() / 2;
        return send(insert, records.subList(0, half), refused)
                + send(insert, records.subList(half, records.size()), refused);
    }

    private static Object[] values(List<Column> columns, List<JobRecord> records) {
        // Always sort by key, or an import and an agent with the same records could deadlock.
        List<Row> rows = records.stream()
                .sorted(Comparator.comparing(job -> job.facts().key().hex()))
                .map(job -> new Row(job, job.facts(), Sums.of(job, PastRuns.NONE), StoredNeeds.of(job)))
                .toList();
        return columns.stream()
                .map(column -> rows.stream()
                        .map(row -> asText(column.value().apply(row)))
                        .toArray(String[]::new))
                .toArray();
    }

    private static @Nullable String asText(@Nullable Object value) {
        if (value instanceof JobRecord record) {
            return DatabaseText.stored(record);
        }
        if (value instanceof Instant time) {
            return time.truncatedTo(ChronoUnit.MICROS).toString();
        }
        if (value instanceof Span span) {
            return Double.toString(span.toSeconds());
        }
        if (value instanceof Size size) {
            return Long.toString(size.bytes());
        }
        return value == null ? null : DatabaseText.stored(value.toString());
    }

    private static @Nullable Object finite(Limit<?> limit) {
        return limit.value().isUnlimited() ? null : limit.value();
    }

    private static Stream<Column> columns() {
        return Streams.concat(
                COLUMNS.stream(),
                Stream.of(Attribute.values()).map(each -> text(each.column(), row -> each.of(row.facts))),
                Sums.Column.RELEASED.stream()
                        .filter(sum -> sum.kind == Sums.Kind.HOURS)
                        .map(sum -> typed(sum.key(), NUMBER, row -> row.sums.get(sum))));
    }

    /**
     * In a table of release 0.2.0 this column takes no null, and gets zero until {@code database init} is run again.
     */
    private static Column newlyNullable(String name, String type, Function<Row, @Nullable Object> value) {
        return new Column(name, "coalesce(" + name + "::" + type + ", (SELECT 0 " + whereNotNull(name) + "))", value);
    }

    /** Ends a query that gives one row if that column of {@code cgwarden.jobs} is NOT NULL, and otherwise none. */
    static String whereNotNull(String column) {
        return "FROM pg_attribute WHERE attrelid = 'cgwarden.jobs'::regclass AND attname = '" + column
                + "' AND attnotnull";
    }

    private static Column text(String name, Function<Row, @Nullable Object> value) {
        return new Column(name, name, value);
    }

    private static Column typed(String name, String type, Function<Row, @Nullable Object> value) {
        return new Column(name, name + "::" + type, value);
    }
}
