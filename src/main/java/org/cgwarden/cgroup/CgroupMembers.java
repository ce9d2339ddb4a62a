package org.cgwarden.cgroup;

import com.google.common.collect.Sets;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.process.ActivityProbe;
import org.cgwarden.linux.process.Lineage;
import org.cgwarden.linux.process.ProcessCensus;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.linux.process.Terminal;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.BusyThreads;
import org.cgwarden.model.usage.Census;
import org.jspecify.annotations.Nullable;

/** A job's processes. They include those in nested cgroups, and exclude the scheduler's own. */
public interface CgroupMembers {
    void join(Pid pid);

    /**
     * Moves the tasks that the scheduler has started into the job's own cgroups, in each hierarchy where the scheduler
     * has no cgroup for the job. Returns the CPU time that they had used before any cgroup of the job counted it.
     */
    default Span adopt() {
        return Span.ZERO;
    }

    SpawnTarget spawnTarget();

    /**
     * Makes any process that enters the job by itself from now on ask the agent before it runs its command.
     *
     * <p>Root's {@code run} skips the request {@code join} where that would decide nothing, which saves a fifth of its
     * time. So the job may have a child of which the agent has not heard. The agent therefore sets the sticky bit on
     * one of the job's cgroups before it empties the job. The child looks at that bit after it has entered, and asks to
     * join if the bit is set. Thus no command begins in a job that has ended.
     */
    default void shutGate() {
        Optional.ofNullable(spawnTarget().gate()).ifPresent(KernelFiles::makeSticky);
    }

    /**
     * Marks the cgroups as those of a job that has ended, for an agent that later finds the job's state file damaged.
     * The mark is the sticky bit of {@link #shutGate}. A failure is ignored, since it must not hold up the job's
     * record.
     */
    default void markEnded() {
        try {
            shutGate();
        } catch (SystemError ignored) {
            // The state file still says that the job has ended.
        }
    }

    default boolean isMarkedEnded() {
        Path gate = spawnTarget().gate();
        try {
            return gate != null && Inode.of(gate).isSticky();
        } catch (IOException unreadable) {
            return false;
        }
    }

    /** Whether a process that is in these cgroups has already joined the job. */
    boolean holds(CgroupPaths paths);

    /** Moves processes out, to where no job's limit applies. Returns whether the job's own cgroups are empty. */
    @CanIgnoreReturnValue
    boolean evict(Predicate<Pid> wanted);

    Set<Pid> processes();

    Set<Pid> threads();

    /** Sends SIGKILL to every process, frozen or not. */
    void killAll();

    /** Kills every process, and waits a few milliseconds for them to die. Returns whether none is left. */
    default boolean kill() {
        killAll();
        for (long pauseNanos = 100_000; pauseNanos < 4_000_000; pauseNanos *= 2) {
            LockSupport.parkNanos(pauseNanos);
            if (processes().isEmpty()) {
                return true;
            }
        }
        return false;
    }

    default void signal(Signal signal) {
        CgroupDirectories.signal(this::processes, signal);
    }

    default void signal(Signal signal, Recipients recipients) {
        Predicate<Pid> wanted = new Lineage(processes()).test(recipients, signal);
        CgroupDirectories.signal(() -> Sets.filter(processes(), wanted::test), signal);
    }

    /**
     * Kills every process but a workflow's wrapper. The wrapper is stopped meanwhile, so that the commands which it
     * starts to report the failure are not killed too.
     */
    default void killAllButWrapper() {
        Set<Pid> wrapper = new Lineage(processes()).wrapper();
        Set<Pid> done = new HashSet<>(wrapper);
        CgroupDirectories.signal(() -> Sets.intersection(processes(), wrapper), Signal.STOP);
        try {
            for (int pass = 0; pass < 100 && !done.containsAll(processes()); pass++) {
                CgroupDirectories.forEachMember(() -> Sets.difference(processes(), wrapper), process -> {
                    process.signal(Signal.KILL);
                    done.add(process.pid());
                });
            }
        } finally {
            CgroupDirectories.signal(() -> Sets.intersection(processes(), wrapper), Signal.CONT);
        }
    }

    /** Brings back processes that the kernel has moved out of an emptied cpuset. */
    default void gather() {
        CgroupDirectories.forEachMember(this::processes, process -> join(process.pid()));
    }

    /** Whether a scheduler's cgroup that holds the job's processes is frozen. */
    boolean isFrozenByScheduler();

    /** Whether the scheduler's freezer holds off SIGKILL, as it does on v1. */
    default boolean isUnkillable() {
        return false;
    }

    /** Whether the scheduler has frozen the job, or one of the job's first 16 processes is stopped. */
    default boolean seemsStopped() {
        return isFrozenByScheduler() || processes().stream().limit(16).anyMatch(ProcessTable::isStopped);
    }

    /** Counts the threads that want a CPU, and the CPUs that they may run on. */
    default BusyThreads busyThreads() {
        List<Pid> busy = threadsWantingCpu().toList();
        CpuSet allowed = busy.stream()
                .flatMap(thread -> ProcessTable.affinity(thread).stream())
                .reduce(CpuSet.EMPTY, CpuSet::union);
        return new BusyThreads(busy.size(), allowed.size());
    }

    /** Looks at the first 1,024 threads only, because each takes a read. */
    private Stream<Pid> threadsWantingCpu() {
        return threads().stream().limit(1024).filter(ProcessTable::wantsCpu);
    }

    default Census census(boolean thorough, boolean identify) {
        return ProcessCensus.of(processes(), thorough, identify);
    }

    /** What the job has done besides using CPU time. Null if that is unknown. */
    default @Nullable Activity activity() {
        return ActivityProbe.of(processes(), threadsWantingCpu().findAny().isPresent());
    }

    /** Writes to the job's terminal, if it has one. */
    default void tell(Uid owner, String text) {
        Terminal.tell(processes(), owner, text);
    }

    /** Whether a process that is in these cgroups is limited and counted with the job. */
    boolean counts(CgroupPaths places);
}
