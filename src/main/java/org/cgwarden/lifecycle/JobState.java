package org.cgwarden.lifecycle;

import java.util.List;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Gpus;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Span;
import org.cgwarden.model.Suspended;
import org.cgwarden.model.Usage;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * All that a later agent needs to take over a job. Times are on the monotonic clock of the boot named.
 *
 * @param cpusChosen whether the caller or the scheduler chose the CPUs
 * @param foreign the scheduler's cgroups, if the job is watched
 * @param cpuBefore CPU time that was counted in cgroups which the scheduler has since removed
 * @param outcome how its last command ended
 * @param recorded whether the record is in the history
 * @param revision of two copies, the one with the higher is the later
 */
public record JobState(
        JobRecord record,
        String bootId,
        Span startedAt,
        Conduct conduct,
        Suspension suspension,
        boolean cpusChosen,
        CgroupPaths foreign,
        Span cpuBefore,
        long knownOomKills,
        boolean softLimitSent,
        @Nullable Verdict outcome,
        List<Command> commands,
        boolean awaitsEpilog,
        boolean recorded,
        long revision) {
    /** The state of a job of which nothing is known yet but its facts, limits, CPUs and GPUs. */
    public static JobState initial(
            JobFacts facts,
            Limits limits,
            Conduct conduct,
            @Nullable CpuSet cpus,
            boolean chosen,
            Gpus gpus,
            @Nullable Command command,
            String bootId,
            Span now) {
        JobRecord record = new JobRecord(
                facts,
                cpus,
                false,
                limits,
                Phase.RUNNING,
                null,
                null,
                null,
                Span.ZERO,
                Suspended.NEVER,
                Usage.UNKNOWN.with(gpus),
                List.of(),
                List.of(),
                null);
        List<Command> commands = command == null ? List.of() : List.of(command);
        // Counting from the time outranks any copy that an earlier agent left and this one cannot read.
        return new JobState(
                record,
                bootId,
                now,
                conduct,
                Suspension.NEVER,
                chosen,
                CgroupPaths.NONE,
                Span.ZERO,
                0,
                false,
                null,
                commands,
                command == null,
                false,
                now.nanos());
    }
}
