package org.cgwarden.usage;

import org.cgwarden.model.Span;

/** Decides which CPU readings to believe. Times are on the monotonic clock. */
public final class CpuMeter {
    /** The kernel adds a running task's time late: by a tick, or by a second on a CPU that has no tick. */
    private static final Span SLACK_PER_CPU = Span.seconds(1);

    private Span accepted;
    private Span acceptedAt;
    private int widest;
    private int width;

    public CpuMeter(Span used, Span at, int cpus) {
        accepted = used;
        acceptedAt = at;
        widest = cpus;
        width = cpus;
    }

    public Span used() {
        return accepted;
    }

    /** When {@link #used} was read. */
    public Span readAt() {
        return acceptedAt;
    }

    public void setCpus(int cpus) {
        width = cpus;
        widest = Math.max(widest, cpus);
    }

    /**
     * Accepts a reading that the job's CPUs can have produced. A rejected one never becomes the baseline.
     *
     * @param before the time just before it was read
     * @param after the time just after
     */
    public boolean offer(Span reading, Span before, Span after) {
        Span possible = after.minus(acceptedAt).plus(SLACK_PER_CPU).times(widest);
        if (accepted.exceeds(reading) || reading.minus(accepted).exceeds(possible)) {
            return false;
        }
        accepted = reading;
        acceptedAt = before;
        widest = width;
        return true;
    }
}
