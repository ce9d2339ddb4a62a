package org.cgwarden.metrics;

import java.util.List;
import java.util.Map;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;
import org.jspecify.annotations.Nullable;

/**
 * Whether the node enforces limits, and keeps up with its records. A figure that is null or missing could not be read.
 *
 * @param mode the mode of a job whose rule sets none
 * @param restartDue the keys that a reload has changed, and that only a restart applies
 * @param recordsWaiting for each store, the records that it has yet to get
 * @param recordsLost for each store, the records since the agent started that it will never get
 * @param recordsSetAside the records that the database has refused for their content, which the node keeps
 * @param dyingCgroups for each hierarchy, the removed cgroups that the kernel still keeps
 */
public record NodeHealth(
        Mode mode,
        @Nullable Boolean disabled,
        boolean reloadFailed,
        List<String> restartDue,
        @Nullable Marks marks,
        Map<String, Long> recordsWaiting,
        Map<String, Long> recordsLost,
        long recordsSetAside,
        Map<String, Long> dyingCgroups,
        Counts counts) {
    public static String restartLine(String key) {
        return "Restart due: the agent still has the old " + key + ".";
    }

    /** The jobs that a prolog has left untouched or refused, and whose epilog is yet to come. */
    public record Marks(long untouched, long refused) {}

    /** Where a scheduler's hook was told that the node is at fault. */
    public enum Stage implements Keyword {
        START,
        JOIN
    }

    /** What has happened up to {@code now}. */
    public record Counts(
            Occurrences<Refusal.Fault> refused,
            Occurrences<Stage> nodeFaults,
            Occurrences<Reason> auditKills,
            Occurrences<HookFailure> hookFailures,
            Span now) {}
}
