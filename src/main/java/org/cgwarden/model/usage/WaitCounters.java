package org.cgwarden.model.usage;

import org.cgwarden.model.Amount;
import org.cgwarden.model.Nullables;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * The signs that a job was kept waiting, as far as the kernel counts them.
 *
 * @param refaulted file data that was read again after it had been dropped from the cache
 * @param memoryWait time in which some process waited for memory
 * @param ioWait time in which every process that could have run waited for I/O
 * @param cpuWait time in which some process waited for a CPU
 * @param cpuStarved time in which every process that could have run waited for a CPU
 */
public record WaitCounters(
        @Nullable Size refaulted,
        @Nullable Size swappedIn,
        @Nullable Span memoryWait,
        @Nullable Span ioWait,
        @Nullable Span cpuWait,
        @Nullable Span cpuStarved) {
    public static final WaitCounters UNKNOWN = new WaitCounters(null, null, null, null, null, null);

    /** What was counted during a stretch of the job's active time. */
    public record Period(Span length, WaitCounters waitCounters) {}

    public WaitCounters since(WaitCounters earlier) {
        return new WaitCounters(
                less(refaulted, earlier.refaulted),
                less(swappedIn, earlier.swappedIn),
                less(memoryWait, earlier.memoryWait),
                less(ioWait, earlier.ioWait),
                less(cpuWait, earlier.cpuWait),
                less(cpuStarved, earlier.cpuStarved));
    }

    /** A counter that is gone, or has begun again, keeps its last value. */
    public WaitCounters atLeast(WaitCounters earlier) {
        return new WaitCounters(
                Amount.larger(refaulted, earlier.refaulted),
                Amount.larger(swappedIn, earlier.swappedIn),
                Amount.larger(memoryWait, earlier.memoryWait),
                Amount.larger(ioWait, earlier.ioWait),
                Amount.larger(cpuWait, earlier.cpuWait),
                Amount.larger(cpuStarved, earlier.cpuStarved));
    }

    private static @Nullable Size less(@Nullable Size now, @Nullable Size then) {
        return Nullables.both(now, then, Size::minus);
    }

    private static @Nullable Span less(@Nullable Span now, @Nullable Span then) {
        return Nullables.both(now, then, Span::minus);
    }
}
