package org.cgwarden.lifecycle;

import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import org.cgwarden.lifecycle.Snapshot.Part;
import org.cgwarden.model.Census;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.GpuReading;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Pid;
import org.cgwarden.model.ProcessIdentity;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Span;
import org.cgwarden.model.Standing;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;

/** Whatever can happen to a job. Each event says what must be looked at for it to be judged. */
public sealed interface Event {
    default Set<Part> parts(Job job) {
        return Part.ALL;
    }

    /** An event that is judged without a look at the job. */
    sealed interface Blind extends Event {
        @Override
        default Set<Part> parts(Job job) {
            return Set.of();
        }
    }

    /** A prolog or {@code run} has asked for the job. */
    record Start() implements Blind {}

    /** Whoever asked for the job has stopped waiting for it. */
    record Withdrawn() implements Blind {}

    /**
     * This agent has taken the job over, from a state file or, if {@code salvaged}, from its cgroups alone. With
     * {@code doubtful}, a later state may have been lost. With {@code entered}, a process may have joined it
     * while its state could not be read.
     */
    record Adopted(boolean rebooted, boolean salvaged, boolean doubtful, boolean entered) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            // Process ids of another boot mean nothing. No limit of a running job needs its usage, which costs most.
            return rebooted ? Set.of() : job.isRunning() ? EnumSet.complementOf(EnumSet.of(Part.USAGE)) : Part.ALL;
        }
    }

    /** The state of a salvaged job has been read after all, and makes another job of the same key. */
    record Replaced() implements Blind {}

    /** The kernel has given a hint, or somebody wants fresh figures. */
    record Look(Set<Part> wanted) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return wanted;
        }
    }

    record Wake(Set<Deadline> due) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            Set<Part> parts = EnumSet.noneOf(Part.class);
            due.forEach(deadline -> parts.addAll(deadline.parts));
            return parts;
        }
    }

    /**
     * A process is to be moved in. {@link Joined} follows if the job is still running.
     *
     * @param foreign the scheduler's cgroups that hold it
     * @param affinity the CPUs to which the scheduler has bound it, if the job is to follow those
     * @param process null if it will stay outside
     */
    record Join(
            @Nullable Command command,
            CgroupPaths foreign,
            @Nullable CpuSet affinity,
            Wishes wishes,
            @Nullable ProcessIdentity process)
            implements Event {
        public Join(@Nullable Command command, CgroupPaths foreign, @Nullable CpuSet affinity, Wishes wishes) {
            this(command, foreign, affinity, wishes, command == null ? null : command.child());
        }

        public Join of(@Nullable ProcessIdentity joining) {
            return new Join(command, foreign, affinity, wishes, joining);
        }

        @Override
        public Set<Part> parts(Job job) {
            return job.commands().size() >= CommandRules.MOST
                    ? Part.ALL
                    : foreign.directories().isEmpty() ? Set.of() : Set.of(Part.CPU, Part.OOM);
        }
    }

    record Joined(boolean failed) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return failed ? Set.of(Part.EXISTENCE) : Set.of();
        }
    }

    /** The job is now read in its scheduler's cgroups. */
    record Watched() implements Event {}

    /** New limits are to be written. {@link Updated} follows, with the limits if they were. */
    record Update(LimitValues change) implements Event {}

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
     * @param schedulerMayKillAt whether the scheduler's own limit on each process can strike after so much CPU time of
     *     so much
     */
    record Exited(
            RequestId request, @Nullable Pid reporter, CommandExit exit, BiPredicate<Span, Span> schedulerMayKillAt)
            implements Event {
        @Override
        public Set<Part> parts(Job job) {
            Command command = job.commands().get(request);
            return command != null && command.ownsJob() ? EnumSet.range(Part.MEMBERS, Part.EXISTENCE) : Part.ALL;
        }
    }

    /** {@code schedulerMayKillAt} is as for {@link Exited}. */
    record Epilog(SchedulerExit exit, BiPredicate<Span, Span> schedulerMayKillAt) implements Event {
        public Epilog(SchedulerExit exit) {
            this(exit, (used, limit) -> false);
        }
    }

    /** {@code kill} or {@code release}. */
    record Stop(Verdict verdict) implements Event {}

    /** A new attempt wants the job's id. */
    record Superseded() implements Event {}

    /** The scheduler's word, which ends {@link Task#ASK_SCHEDULER} if it was {@code asked} for. */
    record Answered(Standing standing, boolean asked) implements Event {}

    /** {@code suspend}, or else {@code resume}. */
    record Suspend(boolean freeze) implements Event {}

    /** A new job finds no free CPUs. With {@code insist}, it will be refused unless a job proves to be suspended. */
    record Crowded(boolean insist) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return Set.of(Part.STOPPED);
        }
    }

    record ThreadsCounted(int busy) implements Blind {}

    record Counted(Task task, Census census) implements Blind {}

    record RollCalled(boolean missing) implements Blind {}

    /** By device. */
    record GpusRead(Map<String, GpuReading> readings) implements Blind {}

    /** The history holds this record of the job, {@code already} if an earlier agent wrote it. */
    record Appended(JobRecord record, boolean already) implements Blind {}

    /** {@code revision} is that of the job for which the task was begun. */
    record Done(Task task, long revision) implements Event {
        @Override
        public Set<Part> parts(Job job) {
            return switch (task) {
                case EMPTY -> Set.of(Part.CPU, Part.OOM, Part.USAGE);
                case BIND -> Set.of(Part.CPU);
                default -> Set.of();
            };
        }
    }

    record Failed(Task task, RuntimeException cause) implements Blind {}
}
