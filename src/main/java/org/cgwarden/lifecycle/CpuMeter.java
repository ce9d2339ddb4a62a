package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * Decides which CPU readings to believe. Times are on the monotonic clock.
 *
 * @param confirmed the CPU time that two good readings in a row have shown; only this may end a job
 * @param widest the most CPUs that the job has had since {@code readAt}
 * @param doubted whether the last reading was rejected
 */
public record CpuMeter(Span used, Span confirmed, Span readAt, int widest, boolean doubted) {
    /** The kernel adds a running task's time late: by a tick, or by a second on a CPU that has no tick. */
    private static final Span SLACK_PER_CPU = Span.seconds(1);

    CpuMeter(Span used, Span at, int cpus) {
        this(used, Span.ZERO, at, cpus, false);
    }

    CpuMeter widened(int cpus) {
        return cpus > widest ? new CpuMeter(used, confirmed, readAt, cpus, doubted) : this;
    }

    /**
     * Takes a reading that was made between two times. It is accepted only if the job's CPUs can have used that much
     * time. Later readings are compared with the last accepted one.
     */
    CpuMeter offer(@Nullable Span reading, Span before, Span after, int cpusNow) {
        Span possible = after.minus(readAt).plus(SLACK_PER_CPU).times(widest);
        return reading == null || used.exceeds(reading) || reading.minus(used).exceeds(possible)
                ? new CpuMeter(used, confirmed, readAt, widest, true)
                : new CpuMeter(reading, doubted ? confirmed : used, before, cpusNow, false);
    }
}
