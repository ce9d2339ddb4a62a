package org.cgwarden.model;

import org.jspecify.annotations.Nullable;

/**
 * The limits of one job.
 *
 * @param memoryPerSlot the factor from which the memory limit was worked out, if it was
 * @param wallLeftToScheduler whether the wall limit is only shown
 * @param cpuTimePerSlot the factor from which the CPU time limit was worked out, if it was
 */
public record Limits(
        Limit<Size> memory,
        @Nullable Size memoryPerSlot,
        Limit<Size> swap,
        Limit<Span> cpuTime,
        Limit<Span> cpuTimeSoft,
        Limit<Span> wallTime,
        boolean wallLeftToScheduler,
        Limit<Count> pids,
        @Nullable Span cpuTimePerSlot) {
    public Limits {
        cpuTimePerSlot = cpuTime.isSet() ? cpuTimePerSlot : null;
    }

    public static Limits none(Source source) {
        Limit<Size> size = new Limit<>(Size.UNLIMITED, source, false);
        Limit<Span> time = new Limit<>(Span.UNLIMITED, source, false);
        return new Limits(size, null, size, time, time, time, false, new Limit<>(Count.UNLIMITED, source, false), null);
    }

    /** The kernel rounds a memory limit down, and the record shows what is in force. */
    public Limits inWholePages(Size page) {
        long bytes = memory.value().bytes();
        return memory.isSet()
                ? withMemory(
                        new Limit<>(new Size(bytes - bytes % page.bytes()), memory.source(), memory.capped()),
                        memoryPerSlot)
                : this;
    }

    public Limits withMemory(Limit<Size> limit, @Nullable Size perSlot) {
        return new Limits(
                limit, perSlot, swap, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, pids, cpuTimePerSlot);
    }

    public Limits withSwap(Limit<Size> limit) {
        return new Limits(
                memory,
                memoryPerSlot,
                limit,
                cpuTime,
                cpuTimeSoft,
                wallTime,
                wallLeftToScheduler,
                pids,
                cpuTimePerSlot);
    }

    public Limits withCpuTime(Limit<Span> hard, Limit<Span> soft) {
        return new Limits(memory, memoryPerSlot, swap, hard, soft, wallTime, wallLeftToScheduler, pids, cpuTimePerSlot);
    }

    public Limits withCpuTimePerSlot(@Nullable Span perSlot) {
        return new Limits(
                memory, memoryPerSlot, swap, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, pids, perSlot);
    }

    public Limits withWallTime(Limit<Span> limit, boolean leftToScheduler) {
        return new Limits(
                memory, memoryPerSlot, swap, cpuTime, cpuTimeSoft, limit, leftToScheduler, pids, cpuTimePerSlot);
    }

    public Limits withPids(Limit<Count> limit) {
        return new Limits(
                memory,
                memoryPerSlot,
                swap,
                cpuTime,
                cpuTimeSoft,
                wallTime,
                wallLeftToScheduler,
                limit,
                cpuTimePerSlot);
    }
}
