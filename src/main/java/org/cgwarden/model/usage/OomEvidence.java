package org.cgwarden.model.usage;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * What the kernel has shown about a job's memory running out. Reading it uses nothing up, and none of it expires. A
 * time says when a shortage was last heard of, on the monotonic clock, and is null if none was.
 *
 * @param ownLimitAt the job's own limit ran out
 * @param poolAt an enclosing cgroup's limit ran out
 * @param nestedAt a limit that the job set on a cgroup of its own ran out, which is its own affair
 * @param kills the job's processes that any OOM killer has ever killed; null where the kernel does not count them
 * @param peakAtLimit the job's memory has been at its limit at some time, if only with file cache
 * @param poolPeakAtLimit the same for an enclosing cgroup
 * @param nearLimitAt its memory came near its limit, which only some kernels tell
 */
public record OomEvidence(
        @Nullable Span ownLimitAt,
        @Nullable Span poolAt,
        @Nullable Span nestedAt,
        @Nullable Long kills,
        boolean peakAtLimit,
        boolean poolPeakAtLimit,
        @Nullable Span nearLimitAt) {
    public OomEvidence(
            @Nullable Span ownLimitAt,
            @Nullable Span poolAt,
            @Nullable Span nestedAt,
            @Nullable Long kills,
            boolean peakAtLimit,
            boolean poolPeakAtLimit) {
        this(ownLimitAt, poolAt, nestedAt, kills, peakAtLimit, poolPeakAtLimit, null);
    }
}
