package org.cgwarden.model.usage;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/**
 * What a job's cgroups have counted besides CPU time. {@code userShare} is the share of its CPU time spent in user
 * mode.
 */
public record CounterSample(
        @Nullable MemorySample memory,
        @Nullable Size peak,
        @Nullable Double userShare,
        @Nullable Long refusedForks,
        @Nullable Size swapPeak,
        WaitCounters waitCounters) {
    public static final CounterSample UNKNOWN = new CounterSample(null, null, null, null, null, WaitCounters.UNKNOWN);

    /**
     * Adds another cgroup's memory. The two peaks may have come at different times, so the higher is kept rather than
     * their sum.
     */
    public CounterSample plusMemoryOf(CounterSample other) {
        return new CounterSample(
                memory == null || other.memory == null ? memory : memory.plus(other.memory),
                peak == null || other.peak == null ? peak : Comparators.max(peak, other.peak),
                userShare,
                refusedForks,
                swapPeak,
                waitCounters);
    }
}
