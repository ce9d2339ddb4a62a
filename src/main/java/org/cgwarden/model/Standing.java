package org.cgwarden.model;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What a scheduler says of a job now. Null is what it does not tell.
 *
 * @param suspendedFor all the time for which it has held the job suspended
 * @param ending for a job whose script has just ended, whether it did so by itself
 * @param endedAt when this attempt ended, by the scheduler's clock and in whole seconds; null while it runs
 */
public record Standing(
        Listing listing,
        @Nullable Span suspendedFor,
        @Nullable Span timeLimit,
        @Nullable Verdict ending,
        @Nullable Instant endedAt) {
    public static final Standing UNKNOWN = of(Listing.UNKNOWN);

    public Standing(Listing listing, @Nullable Span suspendedFor, @Nullable Span timeLimit) {
        this(listing, suspendedFor, timeLimit, null, null);
    }

    public Standing endingAs(Verdict verdict) {
        return new Standing(listing, suspendedFor, timeLimit, verdict, endedAt);
    }

    public Standing withEndedAt(@Nullable Instant end) {
        return new Standing(listing, suspendedFor, timeLimit, ending, end);
    }

    public static Standing of(Listing listing) {
        return new Standing(listing, null, null);
    }
}
