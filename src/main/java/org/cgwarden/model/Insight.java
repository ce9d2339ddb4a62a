package org.cgwarden.model;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What explains a job's usage. No verdict depends on it.
 *
 * @param processes those that held most as memory or CPU time ran out, largest first
 * @param lately null unless the job runs
 * @param footprint null if its processes were never looked at
 */
public record Insight(
        List<ProcessUse> processes,
        Timeline timeline,
        Strain strain,
        Strain.@Nullable Period lately,
        @Nullable Size swapPeak,
        @Nullable Footprint footprint) {
    public static final Insight NONE = new Insight(List.of(), Timeline.EMPTY, Strain.UNKNOWN, null, null, null);

    public Insight with(List<ProcessUse> largest) {
        return new Insight(List.copyOf(largest), timeline, strain, lately, swapPeak, footprint);
    }

    public Insight with(Timeline.Point point) {
        return new Insight(processes, timeline.with(point), strain, lately, swapPeak, footprint);
    }

    public Insight with(Footprint seen) {
        return new Insight(
                processes, timeline, strain, lately, swapPeak, footprint == null ? seen : footprint.atLeast(seen));
    }

    public Insight with(Strain counted, Strain.@Nullable Period recent, @Nullable Size swap) {
        return new Insight(processes, timeline, counted, recent, Amount.larger(swapPeak, swap), footprint);
    }
}
