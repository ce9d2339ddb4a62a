package org.cgwarden.usage;

import java.util.Optional;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * What the kernel shows about a job's memory running out.
 *
 * @param ownLimitHit the job's own limit ran out since the last reading
 * @param poolShort an enclosing cgroup's limit ran out in the last few seconds
 * @param kills the job's processes that any OOM killer has ever killed; null where the kernel does not count them
 * @param nestedLimitHit a limit that the job set on a cgroup of its own ran out, which is its own affair
 * @param peakAtLimit the job's memory has been at its limit at some time, if only with file cache
 * @param poolPeakAtLimit the same for an enclosing cgroup
 */
public record OomEvidence(
        boolean ownLimitHit,
        boolean poolShort,
        @Nullable Long kills,
        boolean nestedLimitHit,
        boolean peakAtLimit,
        boolean poolPeakAtLimit) {
    /** How long after a pool's notification a kill is put down to it. The kernel first prints a long report. */
    public static final Span POOL_MEMORY = Span.seconds(10);

    /**
     * Whether, and why, memory ran out for this job.
     *
     * @param knownKills kills that are already accounted for
     * @param listened false if notifications may have been missed, as while no agent ran
     */
    public Optional<Verdict> verdict(long knownKills, boolean listened) {
        // The kernel tells of the limit before it picks a victim, so there is no kill to wait for.
        if (ownLimitHit) {
            return Optional.of(Verdict.of(Reason.MEMORY_LIMIT));
        }
        if (kills == null || kills <= knownKills || nestedLimitHit) {
            return Optional.empty();
        }
        if (poolShort) {
            return Optional.of(Verdict.of(Reason.POOL_OUT_OF_MEMORY));
        }
        if (listened) {
            // The kernel drops a notification that overlaps another, so a full job leaves some doubt.
            return Optional.of(
                    peakAtLimit ? Verdict.probably(Reason.HOST_OUT_OF_MEMORY) : Verdict.of(Reason.HOST_OUT_OF_MEMORY));
        }
        Reason outside = poolPeakAtLimit ? Reason.POOL_OUT_OF_MEMORY : Reason.HOST_OUT_OF_MEMORY;
        return Optional.of(Verdict.probably(peakAtLimit ? Reason.MEMORY_LIMIT : outside));
    }
}
