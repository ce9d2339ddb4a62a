package org.cgwarden.observe;

import com.google.common.collect.Comparators;
import java.util.Collections;
import java.util.List;
import org.cgwarden.model.Size;
import org.cgwarden.model.usage.MemorySample;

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
        if (before.faults() == null || now.faults() == null) {
            return Size.UNLIMITED;
        }
        Size otherwise = now.held().minus(now.program()).minus(before.held().minus(before.program()));
        return before.held().plus(now.faults().since(before.faults())).plus(otherwise);
    }

    /**
     * Memory that came and went unseen may have been a file in a tmpfs. So what the job held at its {@code top} counts,
     * less the cache that must have been there too.
     */
    private static Size unexplained(MemorySample before, MemorySample now, Size top, Size limit) {
        // Making room for a spike leaves some cache. When all of a large one is gone, the job has deleted its files.
        if (before.droppable().times(10).exceeds(top)
                && before.droppable().exceeds(now.droppable().times(10))) {
            return Size.ZERO;
        }
        // Within a tenth of the limit, the kernel may have dropped cache to make room, so only the cache that is left
        // counts. A tmpfs file that comes and goes, while cache takes its place again, leaves no trace.
        boolean mayHaveDropped = top.bytes() >= 0.9 * limit.bytes();
        return top.minus(mayHaveDropped ? now.droppable() : Comparators.max(before.droppable(), now.droppable()));
    }
}
