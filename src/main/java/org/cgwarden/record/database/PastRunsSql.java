package org.cgwarden.record.database;

import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.Reason;
import org.cgwarden.report.StoredNeeds;
import org.cgwarden.report.listing.PastRuns;

/** Repeats {@link PastRuns#of(JobRecord)} and {@link StoredNeeds#withoutMargin} in SQL. */
final class PastRunsSql {
    private static final String WHOLE = "enough_wall_seconds IS NOT NULL";
    private static final String TIMED_OUT = """
            limit_wall_seconds IS NOT NULL AND CASE reason WHEN 'ended-by-scheduler'
              THEN record->>'reason_detail' = '%s' ELSE reason = 'wall-time-limit' END
            """.formatted(Detail.TIMED_OUT);

    /** The record is slow to read, so only the rows that timed out are asked whether they hung. */
    private static final String HUNG_SECONDS = when(TIMED_OUT, "(record->>'hung_seconds')::float8");

    private static final String LACKED_TIME = TIMED_OUT + " AND " + HUNG_SECONDS + " IS NULL";

    private static final String LACKED_MEMORY = """
            limit_memory_bytes IS NOT NULL AND (reason = 'memory-limit'
              OR (oom_kills > 0 OR %s AND enough_memory_bytes IS NULL AND enough_slots IS NULL)
                AND reason NOT IN ('host-out-of-memory', 'pool-out-of-memory')
                AND mode = 'enforce' AND memory_peak_bytes >= %s::float8 * limit_memory_bytes)
            """.formatted(WHOLE, PastRuns.AT_LIMIT);

    /** The figures are divided, because a product could overflow. */
    private static final String NEED = """
            CASE WHEN enough_memory_bytes / %1$s = memory_peak_bytes AND mod(enough_memory_bytes, %1$s) = 0
              THEN enough_memory_bytes
            WHEN enough_memory_bytes = limit_memory_bytes THEN
              CASE WHEN memory_peak_bytes / 2 >= (limit_memory_bytes - %2$s + 2) / 3
                THEN memory_peak_bytes ELSE limit_memory_bytes END
            WHEN enough_memory_bytes IS NOT NULL THEN greatest(0, enough_memory_bytes - %2$s) / 3 * 2 END
            """.formatted(StoredNeeds.HEAP_FACTOR, StoredNeeds.SPARE.bytes());

    private PastRunsSql() {}

    /** The part's value for a group of rows. */
    static String aggregate(PastRuns.Part part) {
        String value = switch (part) {
            case WHOLE_RUNS -> "(" + WHOLE + ")::int";
            case MEASURED_RUNS -> "(enough_memory_bytes IS NOT NULL)::int";
            case LEAST_MEMORY -> NEED;
            case MOST_MEMORY ->
                unless(
                        LACKED_MEMORY,
                        "coalesce(" + NEED
                                + ", CASE WHEN NOT failed THEN memory_peak_bytes END, memory_resident_bytes)");
            case MEMORY_GIVEN -> unless(LACKED_MEMORY, given("limit_memory_bytes", Reason.MEMORY_LIMIT));
            case MEMORY_TOO_LOW -> when(LACKED_MEMORY, "limit_memory_bytes");
            case SLOTS -> when(WHOLE + " OR " + LACKED_TIME, "coalesce(enough_slots, slots)");
            case TIME ->
                unless(
                        LACKED_TIME,
                        "coalesce(enough_wall_seconds, ceil(2 * (wall_seconds - coalesce(" + HUNG_SECONDS + ", 0))))");
            case TIME_GIVEN -> unless(LACKED_TIME, given("limit_wall_seconds", Reason.WALL_TIME_LIMIT));
            case TIME_TOO_LOW -> when(LACKED_TIME, "limit_wall_seconds");
        };
        return part.merge + "(" + value + ")";
    }

    private static String when(String condition, String value) {
        return "CASE WHEN " + condition + " THEN " + value + " END";
    }

    private static String unless(String condition, String value) {
        return when("(" + condition + ") IS NOT TRUE", value);
    }

    /** A limit that the run passed in audit mode counts as no limit. */
    private static String given(String limit, Reason reason) {
        return "coalesce(" + when("'" + reason.word() + "' <> ALL (exceeded)", limit + "::float8") + ", 'Infinity')";
    }
}
