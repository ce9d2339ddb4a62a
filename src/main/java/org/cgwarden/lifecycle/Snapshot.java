package org.cgwarden.lifecycle;

import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.model.CounterSample;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.KernelLimits;
import org.cgwarden.model.OomEvidence;
import org.cgwarden.model.OomTestimony;
import org.cgwarden.model.ProcessIdentity;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * One look at a job and its node, between two times on the monotonic clock. Null is unknown: it was not among the
 * {@code parts}, the kernel has no such figure, or the reading failed and {@code failure} says why.
 *
 * @param running whether each launcher and child of the job's commands still runs, where that is known
 * @param stopped whether a process of a scheduler's job is stopped or frozen
 * @param frozen whether a job that {@code suspend} froze is so still
 * @param cpu the counter of the job's own cgroup
 * @param foreignCpu the counter of its scheduler's cgroup; zero if there is none to read
 * @param listeningSince from when on no OOM notification can have been missed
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
        @Nullable Span cpu,
        @Nullable Span foreignCpu,
        @Nullable OomEvidence oom,
        Span listeningSince,
        OomTestimony testimony,
        @Nullable CounterSample sample,
        @Nullable KernelLimits inForce,
        @Nullable Boolean exists,
        @Nullable String failure) {
    /** What can be looked at, in the order in which it is: a job that is seen empty then shows its final figures. */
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
    }

    /** {@code usable} are the CPUs that jobs may be given. */
    public record Node(CpuSet online, CpuSet usable, Span abandonAfter, int jobs, boolean confinesCpus) {}

    boolean runs(@Nullable ProcessIdentity process) {
        return process != null && running.getOrDefault(process, false);
    }

    public boolean isGone(@Nullable ProcessIdentity process) {
        return process != null && !running.getOrDefault(process, true);
    }

    boolean isPopulated() {
        return Objects.requireNonNullElse(populated, false);
    }

    public boolean isEmpty() {
        return !Objects.requireNonNullElse(populated, true);
    }

    boolean isStopped() {
        return Objects.requireNonNullElse(stopped, false);
    }

    boolean isMoving() {
        return !Objects.requireNonNullElse(stopped, true);
    }

    boolean isRemoved() {
        return !Objects.requireNonNullElse(exists, true);
    }
}
