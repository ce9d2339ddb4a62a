package org.cgwarden.model.usage;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * What the kernel has shown about a job's memory running out. Reading the evidence does not clear it, and it never
 * expires. Each time says when the agent last heard of such a shortage, on the monotonic clock, and is null if it heard
 * of none.
 *
 * @param ownLimitAt the job's own limit ran out
 * @param poolAt an enclosing cgroup's limit ran out
 * @param nestedAt a limit that the job set on a child cgroup ran out, which is no reason to end the job
 * @param kills the job's processes that any OOM killer has ever killed; null where the kernel does not count them
 * @param peakAtLimit the job's memory has been at its limit at some time, if only with file cache
 * @param poolPeakAtLimit the same for an enclosing cgroup
 * @param nearLimitAt its memory came near its limit, which only some kernels tell
 * @param hostAt the whole host ran out, which only the kernel's log tells
 */
public record OomEvidence(
        @Nullable Span ownLimitAt,
        @Nullable Span poolAt,
        @Nullable Span nestedAt,
        @Nullable Long kills,
        boolean peakAtLimit,
        boolean poolPeakAtLimit,
        @Nullable Span nearLimitAt,
        @Nullable Span hostAt) {
    public OomEvidence(
            @Nullable Span ownLimitAt,
            @Nullable Span poolAt,
            @Nullable Span nestedAt,
            @Nullable Long kills,
            boolean peakAtLimit,
            boolean poolPeakAtLimit) {
        this(ownLimitAt, poolAt, nestedAt, kills, peakAtLimit, poolPeakAtLimit, null, null);
    }

    public OomEvidence withHostAt(@Nullable Span at) {
        return new OomEvidence(ownLimitAt, poolAt, nestedAt, kills, peakAtLimit, poolPeakAtLimit, nearLimitAt, at);
    }
}
