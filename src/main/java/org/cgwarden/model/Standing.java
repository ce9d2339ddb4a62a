package org.cgwarden.model;

import org.jspecify.annotations.Nullable;

/**
 * What a scheduler says of a job now. Null is what it does not tell.
 *
 * @param suspendedFor all the time for which it has held the job suspended
 */
public record Standing(
        Listing listing,
        @Nullable Span suspendedFor,
        @Nullable Span timeLimit) {
    public static final Standing UNKNOWN = of(Listing.UNKNOWN);

    public static Standing of(Listing listing) {
        return new Standing(listing, null, null);
    }
}
