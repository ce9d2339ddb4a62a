package org.cgwarden.observe;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.observe.Snapshot.Part;

/**
 * All that is known of a job for reports alone. Only its {@code usage} is saved.
 *
 * @param plan when each look is next due, on the monotonic clock
 * @param busyThreads the threads that wanted a CPU at the last count
 * @param waits two earlier readings at most; the job's recent waits are counted from the older one
 */
public record Observation(
        Usage usage,
        Map<Look, Span> plan,
        SamplingSchedule sampling,
        Sightings sightings,
        JoinedProcesses joined,
        int busyThreads,
        List<WaitCounters.Period> waits) {

    /** A reason to look at a running job, with what to look at. */
    public enum Look {
        SAMPLE(Set.of(Part.STOPPED, Part.CPU)),
        /** The rest of a sample, for a job that has run since the last one. */
        FULL_SAMPLE(Set.of(Part.OOM, Part.USAGE, Part.LIMITS, Part.EXISTENCE)),
        /** A process has joined, and has had time to become its program. */
        CENSUS(Set.of()),
        GPUS(Set.of());

        public final ImmutableSet<Part> parts;

        Look(Set<Part> parts) {
            this.parts = Sets.immutableEnumSet(parts);
        }
    }

    public static Observation of(Usage usage) {
        return new Observation(
                usage, Map.of(), SamplingSchedule.FIRST, Sightings.NONE, JoinedProcesses.NONE, 0, List.of());
    }
}
