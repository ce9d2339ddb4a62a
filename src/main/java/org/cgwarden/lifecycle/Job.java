package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.observe.Observation;
import org.jspecify.annotations.Nullable;

/**
 * One attempt of one job. It never changes: {@link Lifecycle#step} makes the next. Times are on the monotonic clock.
 *
 * @param cpus null if the job is not bound
 * @param strayCpus the CPUs that the kernel gives the job, if somebody has changed them from outside
 * @param outcome how its last command ended
 * @param exceeded the limits that the job has passed without being killed, as in audit mode
 * @param writes how many joins and updates are under way; meanwhile the kernel may be ahead of this job
 * @param revision counts the changes that a later agent must know of; {@code saved} is the last one on disk
 */
public record Job(
        JobFacts facts,
        JobTreatment treatment,
        Span startedAt,
        State state,
        Set<Mark> marks,
        Limits limits,
        @Nullable CpuSet cpus,
        @Nullable CpuSet strayCpus,
        Home home,
        CpuMeter meter,
        OomLedger oom,
        Suspension suspension,
        IdleLedger idle,
        @Nullable Grace grace,
        Map<RequestId, Command> commands,
        @Nullable Verdict outcome,
        @Nullable Integer exitStatus,
        List<Reason> exceeded,
        List<Warning> warnings,
        @Nullable Ending ending,
        int writes,
        long revision,
        long saved,
        Waits waits,
        StepLedger steps,
        SchedulerQueryState queries,
        Observation observation,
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
        GONE;

        boolean isLive() {
            return this == PREPARING || this == RUNNING || this == DRAINING;
        }
    }

    /** A fact about a job, beside its state. */
    public enum Mark {
        AWAITS_EPILOG,
        /** The caller or the scheduler chose its CPUs. */
        CPUS_CHOSEN,
        SOFT_LIMIT_SENT,
        OWNERS_SIGNAL_SENT,
        SCHEDULERS_SIGNAL_SENT,
        /**
         * The scheduler has begun to end the job, as after a cancellation. So the job is not put down to a wall or idle
         * limit.
         */
        SCHEDULER_IS_ENDING_IT,
        /** The job was found empty after a long outage, so it may have ended at any time during the outage. */
        MAY_HAVE_ENDED,
        /** A step may have gone, with its count of OOM kills, before that was read. */
        MAY_HAVE_MISSED_KILLS,
        /** The kernel may have moved processes out of its cpuset. */
        SCATTERED,
        UPDATING,
        /** The job comes from an earlier agent, and this agent has yet to take a step for it. */
        UNCHECKED,
        /** It has not been seen in use since this agent took it over. */
        NOT_SEEN_IN_USE,
        /**
         * The job only stands in for one whose state cannot be read just now. A stand-in is never saved, changed or
         * ended.
         */
        STAND_IN,
        /** An earlier agent may have written its record. */
        MAY_BE_RECORDED,
        /** Its processes cannot die until its scheduler thaws them. */
        HELD_BY_SCHEDULER,
        STUCK,
        STATE_DELETED,
        CGROUPS_REMOVED;

        /** The marks that a job's state keeps. */
        public static final Set<Mark> SAVED = Sets.immutableEnumSet(
                AWAITS_EPILOG,
                CPUS_CHOSEN,
                SOFT_LIMIT_SENT,
                OWNERS_SIGNAL_SENT,
                SCHEDULERS_SIGNAL_SENT,
                MAY_HAVE_ENDED,
                MAY_HAVE_MISSED_KILLS);
    }

    /** {@code record} is null until the job is empty, and never changes after that. */
    public record Ending(
            Verdict verdict,
            Instant date,
            Span wall,
            @Nullable JobRecord record) {
        boolean sparesProcesses(boolean audited) {
            Reason reason = verdict.reason();
            return reason == Reason.RELEASED || reason == Reason.LOST || (audited && reason != Reason.KILLED);
        }

        Ending with(JobRecord made) {
            return new Ending(verdict, date, wall, made);
        }
    }

    public JobState toState(String bootId, Span now) {
        return new JobState(
                record(now),
                bootId,
                startedAt,
                now,
                treatment,
                suspension,
                grace,
                Sets.intersection(marks, Mark.SAVED).immutableCopy(),
                home,
                meter.used(),
                oom.knownKills(),
                outcome,
                List.copyOf(commands.values()),
                state == State.CLOSED,
                revision);
    }

    /** The job as users see it, but with no message: text is not made on the event thread. */
    public JobRecord record(Span now) {
        if (ending != null && ending.record != null) {
            return ending.record;
        }
        return KnownRecord.of(this, is(Mark.STUCK) ? Phase.STUCK : Phase.RUNNING, ending, now);
    }

    boolean has(Warning.Kind kind) {
        return has(warnings, kind);
    }

    static boolean has(List<Warning> warnings, Warning.Kind kind) {
        return warnings.stream().anyMatch(warning -> warning.kind() == kind);
    }

    public Usage usage() {
        return observation.usage();
    }

    /** When the job next needs a step, though nothing has happened. */
    public Span wakeAt() {
        return observation.plan().values().stream().reduce(agenda.wakeAt(), Comparators::min);
    }

    public Event.Wake wake(Span now) {
        return new Event.Wake(dueAt(now, agenda.deadlines()), dueAt(now, observation.plan()));
    }

    private static <K extends Enum<K>> Set<K> dueAt(Span now, Map<K, Span> times) {
        return Sets.immutableEnumSet(
                Maps.filterValues(times, due -> !due.exceeds(now)).keySet());
    }

    public boolean is(Mark mark) {
        return marks.contains(mark);
    }

    public boolean isRunning() {
        return state == State.RUNNING;
    }

    /** Whether its last sample found it at work. */
    public boolean isWorking() {
        return isRunning() && observation.sampling().busy();
    }

    public boolean isAudited() {
        return facts.mode() == Mode.AUDIT;
    }

    /** Whether the job was made up from its cgroups, so that its start, attempt, GPUs and kind are unknown. */
    public boolean hasLostItsState() {
        return has(Warning.Kind.STATE_LOST);
    }

    /** Whether the job still holds its id, so that another start with that id repeats or supersedes it. */
    public boolean isOpen() {
        return isRunning() || is(Mark.AWAITS_EPILOG);
    }

    /** Whether it may have processes, and so holds its CPUs. */
    public boolean isLive() {
        return state.isLive();
    }

    /**
     * A stand-in refuses every change, because the real job would not have the change when it takes the stand-in's
     * place.
     */
    void refuseIfStandIn() {
        if (is(Mark.STAND_IN)) {
            throw Refusal.ofNode(
                    "the state of " + this + " cannot be read just now: mend agent.state-dir, and try again");
        }
    }

    /** What the kernel is to kill when its memory runs out. */
    public OnOom onOom() {
        return isAudited() ? OnOom.PROCESS : treatment.onOom();
    }

    /** As {@link #onOom}, for a kernel that can kill a whole job. The kernel must not kill a workflow's wrapper. */
    public OnOom kernelsVictims() {
        return treatment.kind() == JobKind.WORKFLOW ? OnOom.PROCESS : onOom();
    }

    /** Whether it holds GPUs whose use the agent reads, or tries to. */
    boolean hasGpus() {
        return !usage().gpus().held().isEmpty();
    }

    /**
     * The record for a task's last hook. A job in its grace shows as ended, so that the hook can tell the owner why.
     */
    public JobRecord recordForHook(Span now, Instant date) {
        return grace == null || ending != null
                ? record(now)
                : KnownRecord.of(this, Phase.ENDED, new Ending(grace.verdict(), date, now.minus(startedAt), null), now);
    }

    /** Whether the job seems stopped, and the agent is asking its scheduler whether it is suspended. */
    public boolean awaitsWordOnSuspension() {
        return queries.doubt() && agenda.awaits(Task.ASK_SCHEDULER);
    }

    /**
     * Whether the job is a {@code run} whose child the agent has not heard of. That child may enter the job at any
     * moment.
     */
    public boolean hasUnnamedChild() {
        return commands.values().stream().anyMatch(command -> command.ownsJob() && command.child() == null);
    }

    /** Whether the job was made by the {@code run} with that request id, and so ends with that command. */
    public boolean endsWith(RequestId request) {
        Command command = commands.get(request);
        return command != null && command.ownsJob();
    }

    /** Whether new steps are to be killed. They are, from the job's kill until its epilog. */
    public boolean barsSteps() {
        return ending != null && ending.verdict.reason().isKill() && !sparesProcesses() && is(Mark.AWAITS_EPILOG);
    }

    /** Whether the job's processes are let go at its end, and not killed. */
    public boolean sparesProcesses() {
        return ending != null && ending.sparesProcesses(isAudited());
    }

    /** Whether that revision is saved, or both the state directory and its spare have failed or hung. */
    public boolean hasTriedToSave(long wanted) {
        return saved >= wanted || (agenda.isTroubled(Task.SAVE_SPARE) && !agenda.awaits(Task.SAVE));
    }

    /** Since when neither the state directory nor its spare has taken the job's state. Unlimited if saves work. */
    public Span unsavedSince() {
        if (saved >= revision || !agenda.isTroubled(Task.SAVE)) {
            return Span.UNLIMITED;
        }
        // The spare may have gone on taking the state long after the state directory failed.
        return agenda.has(Task.SAVE_SPARE)
                ? Comparators.max(agenda.since(Task.SAVE), agenda.since(Task.SAVE_SPARE))
                : agenda.since(Task.SAVE);
    }

    /**
     * Whether the launcher can be answered before the record is written: the command has completed with no warning, and
     * the saved state holds the record.
     */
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
            case DRAINING -> (is(Mark.STUCK) || is(Mark.HELD_BY_SCHEDULER)) && hasTriedToSave(revision);
            case RECORDING, CLOSED ->
                hasTriedToSave(revision)
                        && Stream.of(Task.APPEND, Task.ANNOUNCE, Task.TELL_SCHEDULER)
                                .noneMatch(agenda::awaits);
            case REJECTED -> !agenda.awaits(Task.DELETE_STATE) && !agenda.awaits(Task.REMOVE_CGROUPS);
        };
    }

    @Override
    public String toString() {
        return "job " + facts.id();
    }
}
