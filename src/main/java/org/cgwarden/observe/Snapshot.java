package org.cgwarden.observe;

import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.limit.IdleThresholds;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.OomTestimony;
import org.jspecify.annotations.Nullable;

/**
 * One look at a job and its node, between two times on the monotonic clock. Null is unknown: the figure was not among
 * the {@code parts}, the kernel does not have it, or the reading failed and {@code failure} says why.
 *
 * @param running whether each launcher and child of the job's commands still runs, where that is known
 * @param stopped whether a process of a scheduler's job is stopped or frozen
 * @param frozen whether a job that {@code suspend} froze is so still
 * @param unkillable whether the job's scheduler has frozen it in a way that holds off SIGKILL
 * @param cpu the counter of the job's own cgroup
 * @param steps null unless the agent hears of the steps that the job's scheduler runs
 * @param listeningSince no OOM notice can have been missed after this time
 */
public record Snapshot(
        Set<Part> parts,
        Span began,
        Span now,
        Instant date,
        Node node,
        Map<ProcessIdentity, Boolean> running,
        @Nullable Boolean populated,
        @Nullable Boolean stopped,
        @Nullable Boolean frozen,
        @Nullable Boolean unkillable,
        @Nullable Span cpu,
        @Nullable SchedulersCgroups schedulers,
        @Nullable Steps steps,
        @Nullable OomEvidence oom,
        Span listeningSince,
        OomTestimony testimony,
        @Nullable CounterSample sample,
        @Nullable KernelLimits inForce,
        @Nullable Boolean exists,
        @Nullable String failure) {

    /** What can be looked at. The parts are read in this order, so a job that is seen empty shows its final figures. */
    public enum Part {
        COMMANDS,
        MEMBERS,
        STOPPED,
        CPU,
        OOM,
        USAGE,
        LIMITS,
        EXISTENCE;

        public static final Set<Part> ALL = Set.of(values());
        public static final Set<Part> COUNTERS = Set.of(STOPPED, CPU, OOM, USAGE, LIMITS, EXISTENCE);
        public static final Set<Part> FIGURES = Set.of(CPU, OOM, USAGE);
    }

    /** {@code usable} are the CPUs that jobs may be given. */
    public record Node(
            CpuSet online, CpuSet usable, Span abandonAfter, int jobs, boolean confinesCpus, IdleThresholds idle) {}

    /**
     * The cgroups that a scheduler has for a job just now.
     *
     * @param generation a number that changes when the scheduler removes the cgroups and makes them again
     * @param cpu zero if the scheduler does not count CPU time
     */
    public record SchedulersCgroups(long generation, Span cpu) {
        public static final SchedulersCgroups NONE = new SchedulersCgroups(0, Span.ZERO);
    }

    /**
     * What this agent has heard of a job's steps. Their ends are numbered from 1, in the order in which they were heard
     * of.
     *
     * @param stirs counts the times that processes have entered a step or left it
     * @param ended the number of the last step that ended before the look's readings began
     * @param removed the number of the last step whose own cgroup is gone
     * @param gone the number of the last step for which the job's cgroup around it is gone too
     * @param running whether some step has yet to end
     * @param holdsFirst whether the job's first step still has its cgroup, so that no earlier cgroups can have gone
     */
    public record Steps(long stirs, long ended, long removed, long gone, boolean running, boolean holdsFirst) {
        /** For a look that began when {@code earlier} was heard. */
        public Steps since(Steps earlier) {
            return new Steps(stirs, earlier.ended, removed, gone, running, holdsFirst);
        }
    }

    /** Whether all of the job's figures were read. */
    public boolean hasFigures() {
        return parts.containsAll(Part.FIGURES) && failure == null;
    }

    public @Nullable MemorySample memory() {
        return sample == null ? null : sample.memory();
    }

    public boolean runs(@Nullable ProcessIdentity process) {
        return process != null && running.getOrDefault(process, false);
    }

    public boolean isGone(@Nullable ProcessIdentity process) {
        return process != null && !running.getOrDefault(process, true);
    }

    public boolean isPopulated() {
        return Objects.requireNonNullElse(populated, false);
    }

    public boolean isEmpty() {
        return !Objects.requireNonNullElse(populated, true);
    }

    public boolean isStopped() {
        return Objects.requireNonNullElse(stopped, false);
    }

    public boolean isMoving() {
        return !Objects.requireNonNullElse(stopped, true);
    }

    public boolean isRemoved() {
        return !Objects.requireNonNullElse(exists, true);
    }
}
