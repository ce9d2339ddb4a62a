package org.cgwarden.lifecycle;

import java.util.EnumSet;
import java.util.Set;
import java.util.function.BiPredicate;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.Leftovers;
import org.cgwarden.observe.Inspection;
import org.cgwarden.observe.Observation;
import org.cgwarden.observe.Snapshot.Part;
import org.jspecify.annotations.Nullable;

/**
 * Something that happens to a job. {@link #parts} says what must be read before the event is handled, and {@link
 * Handlers} says what each event does.
 */
public sealed interface Event {
    default Set<Part> parts(Job job) {
        return Part.ALL;
    }

    /** An event whose step reads none of the job's counters. */
    sealed interface Blind extends Event {
        @Override
        default Set<Part> parts(Job job) {
            return Set.of();
        }
    }

    /** An event by which a caller asks to change the job. */
    sealed interface Request extends Event {}

    /** A prolog or {@code run} has asked for the job. */
    record Start() implements Blind {}

    /** Whoever asked for the job has stopped waiting for it. */
    record Withdrawn() implements Blind {}

    /**
     * This agent has taken the job over from an earlier one.
     *
     * @param outage the longest time for which the job may have had no agent
     * @param doubtful whether a newer state than the one that was read may have been lost
     */
    record TakenOver(From from, Span outage, boolean doubtful) implements Event {
        public enum From {
            STATE,
            EARLIER_BOOT,
            /** The state is damaged or missing, so the job was made up from its cgroups. */
            LOST_STATE,
            /** The state is damaged, and the job's empty cgroups are marked as those of a job that has ended. */
            LOST_STATE_OF_ENDED_JOB,

            /** The state cannot be read just now. A job made up from its cgroups stands in for it. */
            UNREAD_STATE;

            boolean isMadeUp() {
                return this != STATE && this != EARLIER_BOOT;
            }
        }

        @Override
        public Set<Part> parts(Job job) {
            // Process ids from another boot mean nothing. A running job's usage is left out: it costs most to read, and
            // no limit needs it.
            return from == From.EARLIER_BOOT
                    ? Set.of()
                    : job.isRunning() ? EnumSet.complementOf(EnumSet.of(Part.USAGE)) : Part.ALL;
        }
    }

    /** The state for which this job stood in has been read. */
    record Relieved() implements Blind {}

    /** The agent is about to stop. */
    record Leaving() implements Event {}

    /** The kernel has given a hint, or somebody wants fresh figures. */
    record Look(Set<Part> wanted) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return wanted;
        }
    }

    record Wake(Set<Deadline> deadlines, Set<Observation.Look> looks) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            Set<Part> parts = EnumSet.noneOf(Part.class);
            deadlines.forEach(deadline -> parts.addAll(deadline.parts));
            looks.forEach(look -> parts.addAll(look.parts));
            return parts;
        }
    }

    /**
     * A process is to be moved in. {@link Joined} follows if the job is still running.
     *
     * @param schedulers the scheduler's cgroups that hold it
     * @param affinity the CPUs to which the scheduler has bound it, if the job is to follow those
     * @param process null if the process will stay outside the job
     */
    record Join(
            @Nullable Command command,
            CgroupPaths schedulers,
            @Nullable CpuSet affinity,
            JoinOptions options,
            @Nullable ProcessIdentity process)
            implements Request {
        public Join(@Nullable Command command, CgroupPaths schedulers, @Nullable CpuSet affinity, JoinOptions options) {
            this(command, schedulers, affinity, options, command == null ? null : command.child());
        }

        public Join of(@Nullable ProcessIdentity joining) {
            return new Join(command, schedulers, affinity, options, joining);
        }

        @Override
        public Set<Part> parts(Job job) {
            return job.commands().size() >= CommandRules.MOST
                    ? Part.ALL
                    : schedulers.directories().isEmpty() ? Set.of() : Set.of(Part.CPU, Part.OOM);
        }
    }

    record Joined(boolean failed) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return job.home().isInSchedulers() ? Part.COUNTERS : failed ? Set.of(Part.EXISTENCE) : Set.of();
        }
    }

    /**
     * The result of {@link Task#FIND_STEPS}.
     *
     * @param where the job's cgroups; empty unless all of them exist and belong to this attempt
     * @param options what the variables of the job's steps ask for
     * @param starting whether some task has yet to execute the owner's program
     * @param late whether a step may have used much CPU time before it was found
     */
    record StepsFound(CgroupPaths where, long generation, JoinOptions options, boolean starting, boolean late)
            implements Event {
        public static final StepsFound NONE = new StepsFound(CgroupPaths.NONE, 0, JoinOptions.NONE, false, false);

        public StepsFound orLate(boolean also) {
            return new StepsFound(where, generation, options, starting, late || also);
        }

        /** The job must let go of cgroups that are gone before it can enter these. */
        @Override
        public Set<Part> parts(Job job) {
            return job.home().isInSchedulers() && job.home().generation() != generation ? Set.of(Part.CPU) : Set.of();
        }
    }

    /**
     * A task's last hook is running. Its scheduler may remove the job's cgroups as soon as the hook has its answer.
     *
     * @param options from the hook's variables, which are the task's: a brief task ends before its own can be read
     */
    record TaskEnded(JoinOptions options) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return Part.COUNTERS;
        }
    }

    /** The job's script, or the command of its {@code run}, has ended and left processes behind. */
    record LeftRunning(Leftovers processes) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return Set.of(Part.CPU);
        }
    }

    /** New limits are to be written. {@link Updated} follows, with null for the limits if the write failed. */
    record Update(LimitValues change) implements Request {}

    record Updated(@Nullable Limits limits) implements Event {}

    /** {@code gather} brings back processes that the kernel has moved out of the job's cpuset. */
    record Rebind(@Nullable CpuSet cpus, boolean gather) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return Set.of(Part.CPU);
        }
    }

    /**
     * A launcher tells how its command ended.
     *
     * @param schedulerMayKillAt given the CPU time used and its limit, whether the scheduler's own limit on each
     *     process can have struck
     */
    record Exited(
            RequestId request, @Nullable Pid reporter, CommandExit exit, BiPredicate<Span, Span> schedulerMayKillAt)
            implements Request {
        @Override
        public Set<Part> parts(Job job) {
            Command command = job.commands().get(request);
            return command != null && command.ownsJob() ? EnumSet.range(Part.MEMBERS, Part.EXISTENCE) : Part.ALL;
        }
    }

    /**
     * The scheduler says that the job is over.
     *
     * @param schedulerMayKillAt as for {@link Exited}
     * @param match whether the epilog is this attempt's
     * @param waitingSince when the epilog was first sent, if it has waited for an agent; otherwise unlimited
     */
    record Epilog(
            SchedulerExit exit, BiPredicate<Span, Span> schedulerMayKillAt, Attempts.Match match, Span waitingSince)
            implements Request {}

    /** {@code kill} or {@code release}. */
    record Stop(Verdict verdict) implements Request {}

    /** A new attempt wants the job's id. */
    record Superseded() implements Request {}

    record Suspend() implements Request {}

    /** Not a {@link Request}: thawing is safe even for a job whose state cannot be read. */
    record Resume() implements Event {}

    /** What the scheduler says of the job. If the agent has {@code asked}, this ends {@link Task#ASK_SCHEDULER}. */
    record Answered(SchedulerStatus schedulerStatus, boolean asked) implements Event {}

    /** A new job finds no free CPUs. With {@code insist}, it will be refused unless a job proves to be suspended. */
    record Crowded(boolean insist) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return Set.of(Part.STOPPED);
        }
    }

    /**
     * The result of a {@link Task#PROBE} that began {@code at} that time. {@code found} is null if the probe failed.
     */
    record Probed(@Nullable Activity found, Span at) implements Blind {}

    record Inspected(Task task, Inspection.Finding finding) implements Blind {}

    /** The job's record is in the history. {@code already} is true if an earlier agent wrote it. */
    record Appended(JobRecord record, boolean already) implements Blind {}

    /** A task has succeeded. {@code revision} is the job's revision when the task began. */
    record Done(Task task, long revision) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return switch (task) {
                case EMPTY -> Part.FIGURES;
                case BIND -> Set.of(Part.CPU);
                default -> Set.of();
            };
        }
    }

    record Failed(Task task, RuntimeException cause) implements Blind {}
}
