package org.cgwarden.model.scheduling;

import java.time.Instant;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * What a scheduler says of a job now. A value is null if the scheduler does not tell it.
 *
 * @param suspendedFor the total time for which the scheduler has held the job suspended
 * @param ending for a job whose script has just ended, whether the script ended by itself or the scheduler ended it
 * @param endedAt when this attempt ended, by the scheduler's clock and in whole seconds; null while it runs
 * @param exit how this attempt ended, if it is gone and the scheduler still knows
 */
public record SchedulerStatus(
        Listing listing,
        @Nullable Span suspendedFor,
        @Nullable Span timeLimit,
        @Nullable Verdict ending,
        @Nullable Instant endedAt,
        @Nullable SchedulerExit exit) {
    public static final SchedulerStatus UNKNOWN = of(Listing.UNKNOWN);

    public SchedulerStatus(Listing listing, @Nullable Span suspendedFor, @Nullable Span timeLimit) {
        this(listing, suspendedFor, timeLimit, null, null, null);
    }

    public SchedulerStatus endingAs(Verdict verdict) {
        return new SchedulerStatus(listing, suspendedFor, timeLimit, verdict, endedAt, exit);
    }

    public SchedulerStatus withEndedAt(@Nullable Instant end) {
        return new SchedulerStatus(listing, suspendedFor, timeLimit, ending, end, exit);
    }

    public SchedulerStatus withExit(SchedulerExit known) {
        return new SchedulerStatus(listing, suspendedFor, timeLimit, ending, endedAt, known);
    }

    public static SchedulerStatus of(Listing listing) {
        return new SchedulerStatus(listing, null, null);
    }
}
