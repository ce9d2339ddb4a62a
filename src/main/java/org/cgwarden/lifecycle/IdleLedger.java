package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Idle;
import org.cgwarden.model.usage.Activity;
import org.jspecify.annotations.Nullable;

/**
 * The evidence that a job is idle. None of it is saved, since the time between two agents is no evidence.
 *
 * @param quiet the stretch in which the job's processes have done almost nothing; null if that is unknown
 * @param gpus the stretch in which the job's GPUs have done almost nothing; null if that is unknown
 * @param cpu its CPU time at the last look
 * @param data what its processes had read and written at the last probe
 * @param probe null unless the job has been probed since it was last busy
 * @param awake whether the job used any CPU time between the last two looks
 * @param warned when its owner was last warned
 */
public record IdleLedger(
        @Nullable Stretch quiet,
        @Nullable Stretch gpus,
        Gauge cpu,
        Gauge data,
        @Nullable Activity probe,
        boolean awake,
        Span warned) {
    static final IdleLedger NONE = new IdleLedger(null, null, Gauge.UNREAD, Gauge.UNREAD, null, true, Span.ZERO);

    /** Both times are on the monotonic clock. */
    record Stretch(Span since, Span until) {
        static Stretch at(Span now) {
            return new Stretch(now, now);
        }

        Span length() {
            return until.minus(since);
        }

        Stretch until(Span later) {
            return new Stretch(since, Comparators.max(until, later));
        }
    }

    /**
     * Tells almost nothing from real work, with a leaky bucket. Each increase of a counter fills the bucket, which
     * drains at the rate that counts as almost nothing. A heartbeat fits in the bucket whenever the looks fall, and a
     * burst of work makes it overflow.
     *
     * @param level how many seconds the bucket needs to drain
     */
    record Gauge(long count, Span at, double level) {
        static final Gauge UNREAD = new Gauge(0, Span.ZERO, Double.MAX_VALUE);

        /** {@code drained} is the time for which the bucket has drained since the last reading. */
        Gauge read(long now, Span time, double rate, Span size, Span drained) {
            double before = Math.min(level, size.toSeconds());
            // A count falls when a process has ended. That process may have done anything, so a fall counts as work
            // too.
            double added = now == count ? 0 : Math.abs(now - count) / rate;
            return new Gauge(now, time, Math.max(0, before + added - drained.toSeconds()));
        }

        boolean overflows(Span size) {
            return level > size.toSeconds();
        }
    }

    /**
     * Starts the quiet stretch again, for a job that was busy until {@code now}. Null says that the job's activity is
     * unknown.
     */
    IdleLedger restarted(@Nullable Span now) {
        return new IdleLedger(now == null ? null : Stretch.at(now), gpus, cpu, data, null, true, warned);
    }

    IdleLedger withCpu(Gauge reading) {
        return new IdleLedger(quiet, gpus, reading, data, probe, reading.count != cpu.count, warned);
    }

    IdleLedger withQuiet(@Nullable Stretch stretch, Gauge moved, @Nullable Activity found) {
        return new IdleLedger(stretch, gpus, cpu, moved, found, awake, warned);
    }

    IdleLedger withGpus(@Nullable Stretch stretch) {
        return new IdleLedger(quiet, stretch, cpu, data, probe, awake, warned);
    }

    IdleLedger warnedAt(Span now) {
        return new IdleLedger(quiet, gpus, cpu, data, probe, awake, now);
    }

    boolean hasWarnedSince(Span time) {
        return warned.exceeds(time);
    }

    /** The stretch in which the job's processes, and its GPUs if it has any, were all idle. */
    @Nullable
    Stretch whole(boolean hasGpus) {
        if (!hasGpus || quiet == null) {
            return quiet;
        }
        return gpus == null
                ? null
                : new Stretch(Comparators.max(quiet.since, gpus.since), Comparators.min(quiet.until, gpus.until));
    }

    Idle toIdle(boolean hasGpus) {
        Stretch whole = whole(hasGpus);
        return new Idle(whole == null ? null : whole.length(), gpus == null ? null : gpus.length());
    }
}
