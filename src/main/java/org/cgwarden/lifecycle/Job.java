package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Mode;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Reason;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.Span;
import org.cgwarden.model.Suspended;
import org.cgwarden.model.Usage;
import org.cgwarden.model.Verdict;
import org.cgwarden.model.Warning;
import org.cgwarden.report.OwnerText;
import org.jspecify.annotations.Nullable;

/**
 * One attempt of one job. It never changes: {@link Lifecycle#step} makes the next. Times are on the monotonic clock.
 *
 * @param cpus null if the job is not bound
 * @param strayCpus the CPUs that the kernel gives it, where somebody has changed those
 * @param foreign the scheduler's cgroups, if the job is watched
 * @param cpuBefore CPU time that was counted in cgroups which the scheduler has since removed
 * @param outcome how its last command ended
 * @param changes joins and updates under way, during which the kernel's view may differ from this one
 * @param revision counts the changes that a later agent must know of; {@code saved} is the last that it will
 */
public record Job(
        JobFacts facts,
        Conduct conduct,
        Span startedAt,
        State state,
        Set<Mark> marks,
        Limits limits,
        @Nullable CpuSet cpus,
        @Nullable CpuSet strayCpus,
        CgroupPaths foreign,
        Usage usage,
        CpuMeter meter,
        Span cpuBefore,
        OomLedger oom,
        Suspension suspension,
        Map<RequestId, Command> commands,
        @Nullable Verdict outcome,
        @Nullable Integer exitStatus,
        Set<Reason> exceeded,
        Set<Warning> warnings,
        @Nullable Ending ending,
        int changes,
        long revision,
        long saved,
        Pace pace,
        Inquiry inquiry,
        Witness witness,
        Roll roll,
        Agenda agenda) {
    /** A job only moves down this list. cgwarden-internals(7) has the transitions. */
    public enum State {
        /** Its cgroups are being made, and its state saved. */
        PREPARING,
        RUNNING,
        /** It has its verdict, and its processes are being killed or let go. */
        DRAINING,
        /** It is empty, and its record is not yet in the history. */
        RECORDING,
        /** Nothing more runs in it. It stays until its epilog has come and its remains are removed. */
        CLOSED,
        /** It could not start, and its remains are being removed. */
        REJECTED,
        GONE
    }

    /** What else is true of a job. */
    public enum Mark {
        AWAITS_EPILOG,
        /** The caller or the scheduler chose its CPUs. */
        CPUS_CHOSEN,
        /** The kernel may have moved processes out of its cpuset. */
        SCATTERED,
        SOFT_LIMIT_SENT,
        UPDATING,
        /** It has not been seen in use since this agent took it over. */
        UNSEEN,
        /** Its state could not be read. The file is left as it is while the job runs. */
        SALVAGED,
        /** An earlier agent may have written its record. */
        MAY_BE_RECORDED,
        STUCK,
        STATE_DELETED,
        CGROUPS_REMOVED
    }

    /** {@code record} is null until the job is empty, and never changes after that. */
    public record Ending(
            Verdict verdict,
            Instant date,
            Span wall,
            @Nullable JobRecord record) {}

    /** Its first event is {@link Event.Start} or {@link Event.Adopted}. */
    public static Job of(JobState saved, CgroupPaths foreign, boolean rebooted) {
        JobRecord record = saved.record();
        Span wall = Objects.requireNonNullElse(record.wall(), Span.ZERO);
        boolean ended = record.phase() == Phase.ENDED;
        Verdict verdict =
                record.verdict() == null && rebooted ? Verdict.of(Reason.LOST, "the node restarted") : record.verdict();
        Set<Mark> marks = Maps.filterValues(
                        Map.of(
                                Mark.AWAITS_EPILOG, saved.awaitsEpilog(),
                                Mark.CPUS_CHOSEN, saved.cpusChosen(),
                                Mark.STUCK, record.phase() == Phase.STUCK,
                                Mark.SOFT_LIMIT_SENT, saved.softLimitSent()),
                        set -> set)
                .keySet();
        State state = verdict == null
                ? State.RUNNING
                : !ended ? State.DRAINING : saved.recorded() ? State.CLOSED : State.RECORDING;
        // A job that a reboot ended is known to have run until its state was last saved.
        Instant date = Objects.requireNonNullElse(
                record.ended(), record.facts().started().plusNanos(wall.nanos()));

        return new Job(
                record.facts(),
                saved.conduct(),
                saved.startedAt(),
                state,
                Sets.immutableEnumSet(marks),
                record.limits(),
                record.cpus(),
                null,
                foreign,
                record.usage(),
                new CpuMeter(Objects.requireNonNullElse(record.usage().cpu().total(), Span.ZERO), saved.startedAt(), 1),
                saved.cpuBefore(),
                new OomLedger(saved.knownOomKills(), Span.ZERO),
                verdict == null
                        ? saved.suspension()
                        : saved.suspension()
                                .then(Suspension.Kind.NONE, saved.startedAt().plus(wall)),
                Maps.uniqueIndex(saved.commands(), Command::id),
                saved.outcome(),
                record.exitStatus(),
                ImmutableSet.copyOf(record.exceeded()),
                ImmutableSet.copyOf(record.warnings()),
                verdict == null ? null : new Ending(verdict, date, wall, ended ? record : null),
                0,
                saved.revision(),
                saved.revision(),
                Pace.from(saved.startedAt()),
                Inquiry.from(saved.startedAt().plus(wall)),
                Witness.NONE,
                Roll.EMPTY,
                Agenda.NONE);
    }

    public JobState toState(String bootId, Span now) {
        return new JobState(
                record(now),
                bootId,
                startedAt,
                conduct,
                suspension,
                is(Mark.CPUS_CHOSEN),
                foreign,
                cpuBefore,
                oom.knownKills(),
                is(Mark.SOFT_LIMIT_SENT),
                outcome,
                List.copyOf(commands.values()),
                is(Mark.AWAITS_EPILOG),
                state == State.CLOSED,
                revision);
    }

    /** The job as users see it. */
    public JobRecord record(Span now) {
        if (ending != null && ending.record != null) {
            return ending.record;
        }
        return record(is(Mark.STUCK) ? Phase.STUCK : Phase.RUNNING, ending, now);
    }

    JobRecord record(Phase phase, @Nullable Ending end, Span now) {
        Span wall = end == null ? now.minus(startedAt) : end.wall;
        JobRecord record = new JobRecord(
                facts,
                cpus,
                !foreign.directories().isEmpty(),
                limits,
                phase,
                end == null ? null : end.verdict,
                exitStatus,
                end == null ? null : end.date,
                wall,
                new Suspended(Comparators.min(suspension.total(now), wall), suspension.isOn()),
                usage,
                List.copyOf(exceeded),
                List.copyOf(warnings),
                null);
        return phase == Phase.RUNNING ? record : record.withMessage(OwnerText.message(record));
    }

    public boolean is(Mark mark) {
        return marks.contains(mark);
    }

    public boolean isRunning() {
        return state == State.RUNNING;
    }

    public long oomKills() {
        return Objects.requireNonNullElse(usage.memory().oomKills(), 0L);
    }

    public boolean isAudited() {
        return facts.mode() == Mode.AUDIT;
    }

    /** Whether its attempt is not known, and its owner only guessed. Unlike {@link Mark#SALVAGED}, that is for good. */
    public boolean hasLostItsState() {
        return warnings.stream().anyMatch(warning -> warning.kind() == Warning.Kind.STATE_LOST);
    }

    /** Whether it holds its id against another start. */
    public boolean isOpen() {
        return isRunning() || is(Mark.AWAITS_EPILOG);
    }

    /** Whether it may have processes, and so holds its CPUs. */
    public boolean isLive() {
        return state == State.PREPARING || state == State.RUNNING || state == State.DRAINING;
    }

    /** What the kernel is to kill when its memory runs out. */
    public OnOom onOom() {
        return isAudited() ? OnOom.PROCESS : conduct.onOom();
    }

    /** Whether it seems stopped, and its scheduler is about to say why. */
    public boolean awaitsWordOnSuspension() {
        return inquiry.doubt() && agenda.awaits(Task.ASK_SCHEDULER);
    }

    /** Whether it is a {@code run} whose command may have begun, or be about to, without the agent's knowledge. */
    public boolean hasUnnamedChild() {
        return commands.values().stream().anyMatch(command -> command.ownsJob() && command.child() == null);
    }

    /** Whether its processes are to outlive it. */
    public boolean sparesProcesses() {
        Reason reason = ending == null ? null : ending.verdict.reason();
        return reason == Reason.RELEASED || reason == Reason.LOST || (isAudited() && reason != Reason.KILLED);
    }

    /** Whether that revision is saved, or no place can take it for now. */
    public boolean hasTriedToSave(long wanted) {
        return saved >= wanted || (agenda.isTroubled(Task.SAVE_SPARE) && !agenda.awaits(Task.SAVE));
    }

    /** Whether its command has completed, with nothing to tell, and its saved state holds the record for any agent. */
    public boolean isQuietlyOver() {
        return state == State.RECORDING
                && saved == revision
                && Objects.requireNonNull(ending).verdict.reason() == Reason.COMPLETED
                && warnings.isEmpty();
    }

    /** Whether a caller can be told how the job stands: nothing is under way that is worth waiting for. */
    public boolean isSettled() {
        return switch (state) {
            case PREPARING -> false;
            case RUNNING, GONE -> true;
            case DRAINING -> is(Mark.STUCK) && hasTriedToSave(revision);
            case RECORDING, CLOSED ->
                hasTriedToSave(revision)
                        && !agenda.awaits(Task.APPEND)
                        && !agenda.awaits(Task.ANNOUNCE)
                        && !agenda.awaits(Task.TELL_SCHEDULER);
            case REJECTED -> !agenda.awaits(Task.DELETE_STATE) && !agenda.awaits(Task.REMOVE_CGROUPS);
        };
    }

    @Override
    public String toString() {
        return "job " + facts.id();
    }
}
