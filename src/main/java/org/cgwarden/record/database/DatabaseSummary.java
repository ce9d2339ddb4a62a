package org.cgwarden.record.database;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.cgwarden.model.host.Uid;
import org.cgwarden.record.Attribute;
import org.cgwarden.report.listing.Grouping;
import org.cgwarden.report.listing.JobCounter;
import org.cgwarden.report.listing.PastRuns;
import org.cgwarden.report.listing.Sums;
import org.cgwarden.report.listing.WasteSummary;
import org.jspecify.annotations.Nullable;

/** Repeats {@link Sums#of} in SQL, so that the server adds up the chosen rows. */
final class DatabaseSummary {
    private static final String ACTIVE_TIME_UNKNOWN = "wall_seconds IS NULL OR suspended_seconds IS NULL";

    private static final int FEW_GROUPS = 2000;
    private static final Instant LAST_CLOCK_CHANGE = Instant.parse("2100-01-01T00:00:00Z");

    /** No column holds a GPU's use, so it is read from the record, but only for rows that have GPUs. */
    private static final String GPU_USE = """
            , LATERAL (SELECT count(busy) AS measured_gpus, sum(1 - busy) AS idle_gpus FROM (
              SELECT (gpu->>'utilization')::float8 AS busy FROM json_array_elements(record->'gpus') AS gpu
              WHERE gpu->>'shared' IS DISTINCT FROM 'true') AS own) AS gpus
            """;

    private final DatabaseCondition chosen;
    private final WasteSummary summary;

    /** A row begins with a name for each of the summary's keys. */
    private final int keys;

    private record Group(List<@Nullable String> names, Uid owner, Sums sums) {}

    DatabaseSummary(DatabaseCondition chosen, WasteSummary summary) {
        this.chosen = chosen;
        this.summary = summary;
        this.keys = summary.by().size();
    }

    /** {@code ids} are the job ids of the records that the summary already has from another store. */
    void read(Database database, Set<String> ids) throws SQLException {
        // All statements must see the same rows, and only a new transaction can ask for that.
        database.rollback();
        database.script("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        addUp(database, false);
        addUp(database, true);
        noteNodes(database, ids);
    }

    /** The rows without GPUs have a statement of their own, which the server can spread over several CPUs. */
    private void addUp(Database database, boolean withGpus) throws SQLException {
        boolean byName = summary.by().contains(Grouping.NAME);
        List<String> columns = new ArrayList<>();
        summary.by().forEach(by -> columns.add(by == Grouping.USER ? "min(user_name)" : value(by)));
        columns.add("min(uid)");
        Sums.Column.ALL.forEach(column -> columns.add(aggregate(column)));
        PastRuns.Part.ALL.forEach(part -> columns.add(byName ? PastRunsSql.aggregate(part) : "null"));
        String sql = "SELECT " + String.join(", ", columns) + " FROM cgwarden.jobs"
                + (withGpus ? GPU_USE : ", (SELECT 0 AS measured_gpus, 0 AS idle_gpus) AS gpus")
                + chosen.sql() + (withGpus ? " AND gpu_count > 0" : " AND (gpu_count > 0) IS NOT TRUE") + " GROUP BY "
                + summary.by().stream()
                        .map(by -> by == Grouping.USER ? "uid" : value(by))
                        .collect(Collectors.joining(", "));
        Consumer<Group> add = group -> summary.add(group.names(), group.owner(), group.sums());
        // The server uses several CPUs only if it may send all rows at once, so try that first.
        List<Group> groups = new ArrayList<>();
        database.query(sql + " LIMIT " + FEW_GROUPS, chosen.values(), row -> groups.add(group(row)));
        if (groups.size() < FEW_GROUPS) {
            groups.forEach(add);
        } else {
            database.stream(sql, chosen.values(), row -> add.accept(group(row)));
        }
    }

    /** Fetches only the rows that share their id with another record. */
    private void noteNodes(Database database, Set<String> ids) throws SQLException {
        String sql =
                "SELECT " + summary.by().stream().map(DatabaseSummary::value).collect(Collectors.joining(", "))
                        + ", uid, job, attempt, node, started, ended, killed FROM cgwarden.jobs" + chosen.sql()
                        + " AND job IN (SELECT job FROM cgwarden.jobs" + chosen.sql()
                        + " GROUP BY job HAVING count(*) > 1 UNION ALL SELECT unnest(?)) ORDER BY job, uid, attempt";
        List<Object> values = Lists.newArrayList(Iterables.concat(chosen.values(), chosen.values()));
        values.add(ids.toArray(String[]::new));
        database.stream(sql, values, row -> {
            Uid owner = new Uid(row.getLong(keys + 1));
            summary.noteSortedNode(
                    names(row),
                    owner,
                    new JobCounter.Part(
                            JobCounter.name(row.getString(keys + 2), owner, row.getString(keys + 3)),
                            DatabaseText.text(row.getString(keys + 4)),
                            millis(row, keys + 5),
                            millis(row, keys + 6),
                            row.getBoolean(keys + 7)));
        });
    }

    private static long millis(ResultSet row, int column) throws SQLException {
        return row.getObject(column, OffsetDateTime.class).toInstant().toEpochMilli();
    }

    private static String value(Grouping by) {
        return by.isPeriod()
                ? "to_char(" + localEnd() + (by == Grouping.MONTH ? ", 'YYYY-MM')" : ", 'YYYY-MM-DD')")
                : Attribute.groupedBy(by).column();
    }

    /** A job's end in this node's time zone. The server may not know the zone's name, so it gets the zone's offsets. */
    private static String localEnd() {
        ZoneRules zone = ZoneId.systemDefault().getRules();
        StringJoiner changes = new StringJoiner(",", "'{", "}'::timestamptz[]").add("-infinity");
        StringJoiner offsets = new StringJoiner(",", "'{", "}'::interval[]");
        offsets.add(zone.getOffset(Instant.EPOCH).getTotalSeconds() + " s");
        for (ZoneOffsetTransition change = zone.nextTransition(Instant.EPOCH);
                change != null && change.getInstant().isBefore(LAST_CLOCK_CHANGE);
                change = zone.nextTransition(change.getInstant())) {
            changes.add(change.getInstant().toString());
            offsets.add(change.getOffsetAfter().getTotalSeconds() + " s");
        }
        return "(ended AT TIME ZONE 'UTC') + (" + offsets + ")[width_bucket(ended, " + changes + ")]";
    }

    /** A row holds zero for hours that are unknown. The row's other columns tell such a zero from a true zero. */
    private static String aggregate(Sums.Column column) {
        return switch (column) {
            case JOBS, DISTINCT_JOBS -> "count(*)";
            case KILLED, DISTINCT_KILLED -> count("killed");
            case CORE_HOURS, WASTED_CORE_HOURS, MEMORY_GIB_HOURS, WASTED_MEMORY_GIB_HOURS ->
                "sum(" + column.key() + ")";
            case GPU_HOURS -> "coalesce(sum(wall_seconds / 3600 * gpu_count), 0)";
            case IDLE_GPU_HOURS -> "coalesce(sum(wall_seconds / 3600 * idle_gpus), 0)";
            case JOBS_OF_UNKNOWN_TIME -> count(ACTIVE_TIME_UNKNOWN);
            case JOBS_OF_UNKNOWN_CPU_USE ->
                count(ACTIVE_TIME_UNKNOWN + " OR core_hours > 0 AND cpu_efficiency IS NULL");
            case JOBS_OF_UNKNOWN_MEMORY_USE ->
                count(
                        "limit_memory_bytes IS NOT NULL AND (wall_seconds IS NULL OR memory_gib_hours > 0 AND"
                                + " wasted_memory_gib_hours = 0 AND coalesce(memory_peak_bytes, memory_resident_bytes, 0) < limit_memory_bytes)");
            case JOBS_OF_UNKNOWN_GPU_TIME -> count("gpu_count IS NULL OR gpu_count > 0 AND wall_seconds IS NULL");
            case JOBS_OF_UNKNOWN_GPU_USE ->
                count("gpu_count IS NULL OR gpu_count > 0 AND (wall_seconds IS NULL OR measured_gpus < gpu_count)");
            case SLURM_JOBS -> count("scheduler = 'slurm'");
        };
    }

    private static String count(String condition) {
        return "count(*) FILTER (WHERE " + condition + ")";
    }

    private Group group(ResultSet row) throws SQLException {
        int sums = Sums.Column.ALL.size();
        PastRuns runs = new PastRuns(numbers(row, keys + 2 + sums, PastRuns.Part.ALL.size()));
        return new Group(names(row), new Uid(row.getLong(keys + 1)), new Sums(runs, numbers(row, keys + 2, sums)));
    }

    private List<@Nullable String> names(ResultSet row) throws SQLException {
        List<@Nullable String> names = new ArrayList<>(keys);
        for (int column = 1; column <= keys; column++) {
            String name = row.getString(column);
            names.add(name == null ? null : DatabaseText.text(name));
        }
        return names;
    }

    private static double[] numbers(ResultSet row, int first, int count) throws SQLException {
        double[] values = new double[count];
        for (int n = 0; n < count; n++) {
            values[n] = row.getObject(first + n) instanceof Number known ? known.doubleValue() : Double.NaN;
        }
        return values;
    }
}
