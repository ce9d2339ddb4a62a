package org.cgwarden.scheduler.slurm;

import com.google.common.primitives.Longs;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.jspecify.annotations.Nullable;

/** A job as {@link SlurmClient#json} gives it. Its state is a list, such as CANCELLED and then COMPLETING. */
record SlurmState(Map<String, String> fields) {
    static final SlurmState UNKNOWN = new SlurmState(Map.of());

    private static final String STATE = "job_state/0";

    /** Slurm 23.02 gives one word in place of the list, and that word is COMPLETING. */
    boolean isKnown() {
        return fields.containsKey(STATE);
    }

    boolean wasStopped() {
        return Set.of("CANCELLED", "PREEMPTED").contains(fields.getOrDefault(STATE, ""));
    }

    /** Whether this attempt completed and was never suspended, so that squeue has nothing to add. */
    boolean ranStraightThrough(@Nullable Attempt attempt) {
        return "COMPLETED".equals(fields.get(STATE))
                && "0".equals(fields.get("suspend_time/number"))
                && (attempt == null || attempt.token().equals(fields.get("restart_cnt")));
    }

    SchedulerStatus schedulerStatus() {
        Long minutes = Longs.tryParse(fields.getOrDefault("time_limit/number", ""));
        Span limit = minutes == null || minutes < 1 ? Span.UNLIMITED : Span.seconds(60 * minutes);
        return new SchedulerStatus(Listing.LISTED, null, limit)
                .withEndedAt(SlurmRow.pastTime(fields.get("end_time/number")));
    }
}
