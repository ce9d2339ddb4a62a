package org.cgwarden.lifecycle;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.job.Idle;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.observe.Observation;
import org.jspecify.annotations.Nullable;

/**
 * All that a later agent needs to take over a job. Times are on the monotonic clock of the boot named.
 *
 * @param cpu the CPU time that was counted; limits use it even if the record calls the total unknown
 * @param outcome how its last command ended
 * @param recorded whether the record is in the history
 * @param revision of two copies, the one with the higher revision is the later
 */
public record JobState(
        JobRecord record,
        String bootId,
        Span startedAt,
        Span savedAt,
        JobTreatment treatment,
        Suspension suspension,
        @Nullable Grace grace,
        Set<Mark> marks,
        Home home,
        Span cpu,
        long knownOomKills,
        @Nullable Verdict outcome,
        List<Command> commands,
        boolean recorded,
        long revision) {

    /** The CPUs and GPUs of a new job. The CPUs are {@code chosen} if the caller or the scheduler named them. */
    public record Placement(@Nullable CpuSet cpus, boolean chosen, Gpus gpus, Home home) {}

    /** The state of a job that has done nothing yet. {@code command} is that of a {@code run}. */
    public static JobState initial(
            JobFacts facts,
            Limits limits,
            JobTreatment treatment,
            Placement place,
            @Nullable Command command,
            String bootId,
            Span now) {
        JobRecord record = new JobRecord(
                facts,
                place.cpus,
                false,
                limits,
                Phase.RUNNING,
                null,
                null,
                null,
                Span.ZERO,
                Suspended.NEVER,
                Idle.UNKNOWN,
                Usage.UNKNOWN.with(place.gpus),
                List.of(),
                place.gpus.unknown() ? List.of(Warning.GPUS_UNKNOWN) : List.of(),
                null,
                null);
        Set<Mark> marks = Sets.filter(
                Mark.SAVED,
                mark -> mark == Mark.AWAITS_EPILOG ? command == null : mark == Mark.CPUS_CHOSEN && place.chosen);
        // The first revision is the present time. So it is higher than that of any copy which an earlier agent left,
        // and which this agent cannot read.
        return new JobState(
                record,
                bootId,
                now,
                now,
                treatment,
                Suspension.NEVER,
                null,
                Sets.immutableEnumSet(marks),
                place.home,
                Span.ZERO,
                0,
                null,
                Stream.ofNullable(command).toList(),
                false,
                now.nanos());
    }

    /** The job for {@link Event.Start}. */
    public Job toNewJob() {
        return toJob(State.PREPARING, marks, home, false, 1);
    }

    /**
     * The job for a {@link Event.TakenOver}, on a node with {@code cpus} CPUs.
     *
     * @param schedulers the saved cgroups of its scheduler's, as this release names them
     */
    public Job toJob(Event.TakenOver event, CgroupPaths schedulers, int cpus) {
        State state = record.verdict() == null
                ? State.RUNNING
                : record.phase() != Phase.ENDED ? State.DRAINING : recorded ? State.CLOSED : State.RECORDING;
        Set<Mark> found = Sets.union(
                marks, record.phase() == Phase.STUCK ? Set.of(Mark.UNCHECKED, Mark.STUCK) : Set.of(Mark.UNCHECKED));
        // An unlimited outage means that a stand-in held the job. It turned hooks away, so no hook has kept the
        // scheduler's cgroups.
        Home now = home instanceof Home.Watched watched
                ? new Home.Watched(
                        schedulers,
                        watched.generation(),
                        watched.cpuBefore(),
                        event.outage().isUnlimited() ? Span.ZERO : watched.wholeUntil())
                : home;

        boolean madeUp = event.from().isMadeUp() || record.hasLostItsState();
        return toJob(state, found, now, madeUp, cpus);
    }

    private Job toJob(State state, Set<Mark> found, Home now, boolean madeUp, int cpus) {
        // The real start of a job that was made up from its cgroups may be as early as the boot.
        CpuMeter meter = new CpuMeter(cpu, madeUp ? Span.ZERO : startedAt, cpus);
        Span wall = Objects.requireNonNullElse(record.wall(), savedAt.minus(startedAt));
        Job.Ending ending = record.verdict() == null
                ? null
                : new Job.Ending(
                        record.verdict(),
                        Objects.requireNonNull(record.ended()),
                        wall,
                        record.phase() == Phase.ENDED ? record : null);
        // Release 0.2.0 saved every warning of a kind, and the last is the one that still holds.
        Map<Warning.Kind, Warning> warnings = new LinkedHashMap<>();
        record.warnings().forEach(warning -> warnings.put(warning.kind(), warning));
        // The job's mark brings this warning back, for as long as no kill has been counted.
        warnings.remove(Warning.Kind.KILLS_UNSEEN);
        if (madeUp) {
            warnings.put(Warning.Kind.STATE_LOST, Warning.STATE_LOST);
        }
        return new Job(
                record.facts(),
                treatment,
                startedAt,
                state,
                Sets.immutableEnumSet(found),
                record.limits(),
                record.cpus(),
                null,
                now,
                meter,
                new OomLedger(knownOomKills, record.oomKills(), state == State.PREPARING ? startedAt : Span.ZERO),
                ending == null ? suspension : suspension.then(Suspension.Kind.NONE, startedAt.plus(wall)),
                IdleLedger.NONE,
                grace,
                Maps.uniqueIndex(commands, Command::id),
                outcome,
                record.exitStatus(),
                record.exceeded(),
                List.copyOf(warnings.values()),
                ending,
                0,
                revision,
                revision,
                new Waits(startedAt, 0, null),
                StepLedger.NONE,
                SchedulerQueryState.from(savedAt),
                Observation.of(record.usage()),
                Agenda.NONE);
    }
}
