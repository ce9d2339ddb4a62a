package org.cgwarden.observe;

import com.google.common.collect.Comparators;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import org.cgwarden.model.Size;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.PageCounters;

/** Bounds the memory that a job has held between two samples, leaving out what the kernel could have dropped. */
final class MemoryBound {
    private MemoryBound() {}

    /** {@code earlier} is the kernel's peak at the first sample, and {@code peak} that at the second. */
    static Size between(MemorySample before, Size earlier, MemorySample now, Size peak, Size limit) {
        Size top = peak.exceeds(earlier) ? peak : before.total();
        return Comparators.min(
                peak,
                Collections.max(List.of(now.held(), byFaults(before, now), unexplained(before, now, top, limit))));
    }

    /** A program gets its memory by page faults. Files in a tmpfs and the kernel's own memory come without. */
    private static Size byFaults(MemorySample before, MemorySample now) {
        Size otherwise = now.held().minus(now.program()).minus(before.held().minus(before.program()));
        return before.held()
                .plus(counted(before, now, PageCounters::faultedSince))
                .plus(otherwise);
    }

    /**
     * Memory that came and went unseen may have been a file in a tmpfs. So what the job held at its {@code top} counts,
     * less the cache that must have been there too.
     */
    private static Size unexplained(MemorySample before, MemorySample now, Size top, Size limit) {
        // Making room for a spike leaves some cache. When all of a large one is gone, the job has deleted its files.
        if (hasLargeCache(before, top)
                && before.droppable().exceeds(now.droppable().times(10))) {
            return Size.ZERO;
        }
        // Within a tenth of the limit, the kernel may have dropped cache to make room. A tmpfs file that comes and
        // goes, while cache takes its place again, leaves no trace.
        Size kept = top.bytes() >= 0.9 * limit.bytes()
                ? before.cache().minus(counted(before, now, PageCounters::droppedSince))
                : before.droppable();
        Size rest = top.minus(Comparators.max(kept, now.droppable()));
        // A large cache also shrinks when the node takes some back, or the job deletes a file. The kernel counts a
        // charge for each page of a tmpfs file, so such a file cannot have been larger than the new charges.
        return hasLargeCache(before, top) || hasLargeCache(now, top)
                ? Comparators.min(rest, before.held().plus(counted(before, now, PageCounters::chargedSince)))
                : rest;
    }

    private static boolean hasLargeCache(MemorySample sample, Size top) {
        return sample.droppable().times(10).exceeds(top);
    }

    /** Unlimited if a sample has no counters. */
    private static Size counted(
            MemorySample before, MemorySample now, BiFunction<PageCounters, PageCounters, Size> since) {
        return before.pages() == null || now.pages() == null
                ? Size.UNLIMITED
                : since.apply(now.pages(), before.pages());
    }
}
