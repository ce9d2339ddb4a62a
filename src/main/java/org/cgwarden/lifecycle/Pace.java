package org.cgwarden.lifecycle;

import com.google.common.collect.Iterables;
import java.util.List;
import org.cgwarden.model.Span;
import org.cgwarden.model.Strain;
import org.jspecify.annotations.Nullable;

/**
 * What decides when a job is next looked at. None of it is saved.
 *
 * @param activeAt when something last joined it, reported or was seen to run
 * @param sampledCpu its CPU time at the last sample
 * @param busyThreads its threads that wanted a CPU at the last sample
 * @param reportWaits how often a time limit has waited for a launcher's report
 * @param failingSince null unless its readings fail
 * @param strains two earlier readings at most, from the older of which its recent waits are counted
 */
public record Pace(
        Span activeAt,
        Span sampleInterval,
        Span sampledCpu,
        int busyThreads,
        int reportWaits,
        @Nullable Span failingSince,
        List<Strain.Period> strains) {
    static Pace from(Span start) {
        return new Pace(start, Span.ZERO, Span.ZERO, 0, 0, null, List.of());
    }

    Pace active(Span at) {
        return new Pace(at, sampleInterval, sampledCpu, busyThreads, reportWaits, failingSince, strains);
    }

    Pace sampled(Span interval, Span cpu) {
        return new Pace(activeAt, interval, cpu, busyThreads, reportWaits, failingSince, strains);
    }

    Pace counted(int busy) {
        return new Pace(activeAt, sampleInterval, sampledCpu, busy, reportWaits, failingSince, strains);
    }

    Pace waited() {
        return new Pace(activeAt, sampleInterval, sampledCpu, busyThreads, reportWaits + 1, failingSince, strains);
    }

    Pace failing(@Nullable Span since) {
        return new Pace(activeAt, sampleInterval, sampledCpu, busyThreads, reportWaits, since, strains);
    }

    /** Keeps a reading if so much time has passed since the last that was kept. */
    Pace strained(Strain.Period whole, Span apart) {
        Strain.Period last = Iterables.getLast(strains, null);
        if (apart.exceeds(whole.length().minus(last == null ? Span.ZERO : last.length()))) {
            return this;
        }
        return new Pace(
                activeAt,
                sampleInterval,
                sampledCpu,
                busyThreads,
                reportWaits,
                failingSince,
                last == null ? List.of(whole) : List.of(last, whole));
    }

    Strain.@Nullable Period lately(Strain.Period whole) {
        return strains.size() < 2
                ? null
                : new Strain.Period(
                        whole.length().minus(strains.get(0).length()),
                        whole.strain().since(strains.get(0).strain()));
    }
}
