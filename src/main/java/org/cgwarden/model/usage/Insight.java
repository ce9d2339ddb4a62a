package org.cgwarden.model.usage;

import java.util.List;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/**
 * What explains a job's usage. No verdict depends on it.
 *
 * @param processes the processes that held most when memory or CPU time ran out, largest first
 * @param lately null unless the job runs
 * @param footprint null if its processes were never looked at
 */
public record Insight(
        List<ProcessUse> processes,
        Timeline timeline,
        WaitCounters waitCounters,
        WaitCounters.@Nullable Period lately,
        @Nullable Size swapPeak,
        @Nullable Footprint footprint,
        Programs programs) {
    public static final Insight NONE =
            new Insight(List.of(), Timeline.EMPTY, WaitCounters.UNKNOWN, null, null, null, Programs.NONE);

    public Insight with(List<ProcessUse> largest) {
        return new Insight(List.copyOf(largest), timeline, waitCounters, lately, swapPeak, footprint, programs);
    }

    public Insight with(Timeline.Point point) {
        return new Insight(processes, timeline.with(point), waitCounters, lately, swapPeak, footprint, programs);
    }

    public Insight with(Footprint seen) {
        return new Insight(
                processes,
                timeline,
                waitCounters,
                lately,
                swapPeak,
                footprint == null ? seen : footprint.atLeast(seen),
                programs);
    }

    public Insight with(Programs seen) {
        return new Insight(processes, timeline, waitCounters, lately, swapPeak, footprint, programs.and(seen));
    }

    public Insight with(WaitCounters counted, WaitCounters.@Nullable Period recent, @Nullable Size swap) {
        return new Insight(processes, timeline, counted, recent, Amount.larger(swapPeak, swap), footprint, programs);
    }
}
