package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * What decides when a job is next looked at. None of it is saved.
 *
 * @param activeAt when something last joined it, reported or was seen to run
 * @param sampledCpu its CPU time at the last sample
 * @param busyThreads its threads that wanted a CPU at the last sample
 * @param reportWaits how often a time limit has waited for a launcher's report
 * @param failingSince null unless its readings fail
 */
public record Pace(
        Span activeAt,
        Span sampleInterval,
        Span sampledCpu,
        int busyThreads,
        int reportWaits,
        @Nullable Span failingSince) {
    static Pace from(Span start) {
        return new Pace(start, Span.ZERO, Span.ZERO, 0, 0, null);
    }

    Pace active(Span at) {
        return new Pace(at, sampleInterval, sampledCpu, busyThreads, reportWaits, failingSince);
    }

    Pace sampled(Span interval, Span cpu) {
        return new Pace(activeAt, interval, cpu, busyThreads, reportWaits, failingSince);
    }

    Pace counted(int busy) {
        return new Pace(activeAt, sampleInterval, sampledCpu, busy, reportWaits, failingSince);
    }

    Pace waited() {
        return new Pace(activeAt, sampleInterval, sampledCpu, busyThreads, reportWaits + 1, failingSince);
    }

    Pace failing(@Nullable Span since) {
        return new Pace(activeAt, sampleInterval, sampledCpu, busyThreads, reportWaits, since);
    }
}
