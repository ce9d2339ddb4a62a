package org.cgwarden.model.limit;

import org.cgwarden.model.Count;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;

/**
 * The limits of one job. With {@code wallLeftToScheduler}, the scheduler enforces the wall limit and cgwarden only
 * shows it.
 */
public record Limits(
        Limit<Size> memory,
        Limit<Size> swap,
        Limit<Span> cpuTime,
        Limit<Span> cpuTimeSoft,
        Limit<Span> wallTime,
        boolean wallLeftToScheduler,
        Limit<Count> pids,
        Limit<Span> idleTime,
        Limit<Span> gpuIdleTime) {
    public static Limits none(Source source) {
        Limit<Size> size = new Limit<>(Size.UNLIMITED, source, false);
        Limit<Span> time = new Limit<>(Span.UNLIMITED, source, false);
        return new Limits(size, size, time, time, time, false, new Limit<>(Count.UNLIMITED, source, false), time, time);
    }

    /** Rounds the memory limit down to whole pages as the kernel does, so that the record shows the limit in force. */
    public Limits inWholePages(Size page) {
        Size rounded = page.times(memory.value().bytes() / page.bytes());
        return memory.isSet()
                ? withMemory(new Limit<>(rounded, memory.source(), memory.capped(), memory.perSlot()))
                : this;
    }

    public Limits withMemory(Limit<Size> limit) {
        return new Limits(
                limit, swap, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, pids, idleTime, gpuIdleTime);
    }

    public Limits withSwap(Limit<Size> limit) {
        return new Limits(
                memory, limit, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, pids, idleTime, gpuIdleTime);
    }

    public Limits withWallTime(Limit<Span> limit, boolean leftToScheduler) {
        return new Limits(memory, swap, cpuTime, cpuTimeSoft, limit, leftToScheduler, pids, idleTime, gpuIdleTime);
    }

    public Limits withPids(Limit<Count> limit) {
        return new Limits(
                memory, swap, cpuTime, cpuTimeSoft, wallTime, wallLeftToScheduler, limit, idleTime, gpuIdleTime);
    }
}
