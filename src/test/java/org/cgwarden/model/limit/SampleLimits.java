package org.cgwarden.model.limit;

import org.cgwarden.model.Span;

/** Replaces the limits that the agent itself never replaces one by one. */
public final class SampleLimits {
    private SampleLimits() {}

    public static Limits withCpuTime(Limits old, Limit<Span> hard, Limit<Span> soft) {
        return new Limits(
                old.memory(),
                old.swap(),
                hard,
                soft,
                old.wallTime(),
                old.wallLeftToScheduler(),
                old.pids(),
                old.idleTime(),
                old.gpuIdleTime());
    }

    public static Limits withIdleTime(Limits old, Limit<Span> job, Limit<Span> gpus) {
        return new Limits(
                old.memory(),
                old.swap(),
                old.cpuTime(),
                old.cpuTimeSoft(),
                old.wallTime(),
                old.wallLeftToScheduler(),
                old.pids(),
                job,
                gpus);
    }
}
