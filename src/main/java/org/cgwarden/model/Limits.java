package org.cgwarden.model;

import org.jspecify.annotations.Nullable;

/**
 * The limits of one job.
 *
 * @param memoryPerSlot the factor from which the memory limit was worked out, if it was
 * @param wallLeftToScheduler whether the wall limit is only shown
 */
public record Limits(
        Limit<Size> memory,
        @Nullable Size memoryPerSlot,
        Limit<Size> swap,
        Limit<Span> cpuTime,
        Limit<Span> cpuTimeSoft,
        Limit<Span> wallTime,
        boolean wallLeftToScheduler,
        Limit<Count> pids) {

    public Limits withMemory(Limit<Size> limit, @Nullable Size perSlot) {
        return new Limits(limit, perSlot, swap, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, pids);
    }

    public Limits withSwap(Limit<Size> limit) {
        return new Limits(memory, memoryPerSlot, limit, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, pids);
    }

    public Limits withCpuTime(Limit<Span> hard, Limit<Span> soft) {
        return new Limits(memory, memoryPerSlot, swap, hard, soft, wallTime, wallLeftToScheduler, pids);
    }

    public Limits withWallTime(Limit<Span> limit, boolean leftToScheduler) {
        return new Limits(memory, memoryPerSlot, swap, cpuTime, cpuTimeSoft, limit, leftToScheduler, pids);
    }

    public Limits withPids(Limit<Count> limit) {
        return new Limits(memory, memoryPerSlot, swap, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, limit);
    }
}
