package org.cgwarden.state;

import java.util.List;
import org.cgwarden.linux.ProcessIdentity;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * All that a later agent needs to take over a job. Times are on the monotonic clock of the boot named.
 *
 * @param cpusChosen whether the caller or the scheduler chose the CPUs
 * @param foreign the scheduler's cgroups, if the job is watched
 * @param cpuBefore CPU time that was counted in cgroups which the job has left
 * @param outcome how its last command ended
 * @param recorded whether the record is in the history
 */
public record JobState(
        JobRecord record,
        String bootId,
        Span startedAt,
        OnOom onOom,
        boolean cpusChosen,
        CgroupPaths foreign,
        Span cpuBefore,
        long knownOomKills,
        boolean softLimitSent,
        @Nullable Verdict outcome,
        List<Command> commands,
        boolean awaitsEpilog,
        boolean recorded) {

    public JobState recordedAs(JobRecord written) {
        return new JobState(
                written.withFacts(record.facts()),
                bootId,
                startedAt,
                onOom,
                cpusChosen,
                foreign,
                cpuBefore,
                knownOomKills,
                softLimitSent,
                outcome,
                commands,
                awaitsEpilog,
                true);
    }

    /**
     * A {@code run} or {@code exec} whose launcher has not yet told how it ended.
     *
     * @param ownsJob whether the job ends with it
     * @param child null until it has joined the job
     */
    public record Command(
            RequestId id,
            ProcessIdentity launcher,
            boolean ownsJob,
            @Nullable ProcessIdentity child) {
        public Command joinedAs(@Nullable ProcessIdentity process) {
            return new Command(id, launcher, ownsJob, process);
        }
    }
}
