package org.cgwarden.cgroup;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * The cgroups of one job. Writes may block and fail with SystemError. Readings do not block, and are empty where the
 * kernel has no such counter, it does not parse, or the cgroup is gone.
 *
 * <p>A watched job lives in some hierarchies in its scheduler's cgroups. Those are read, never written or joined.
 */
public interface JobCgroup {
    /** The limits that the kernel holds now. Null where one cannot be read. */
    record InForce(
            @Nullable CpuSet cpus,
            @Nullable Size memory,
            @Nullable Count pids) {}

    /** Makes the cgroups, unbound and unlimited. */
    void create(OnOom onOom);

    /** Whether all of them are there, the scheduler's aside. */
    boolean exists();

    /** The scheduler's cgroups, in which the job is watched. */
    CgroupPaths foreign();

    /** Whether a controller's settings are the scheduler's. */
    boolean isForeign(Controller controller);

    void bind(CpuSet cpus, CpuSet memoryNodes);

    /** Gives the job a share of a contended CPU in proportion to its slots. */
    void weigh(int slots);

    /** Never kills: a limit below what the job holds fails with EBUSY, and the old one stays. */
    void limitMemory(Size memory, Size swap);

    void limitPids(Count pids);

    InForce inForce();

    /** The swap that the kernel allows on top of the memory limit. Unlimited where it keeps no such limit. */
    Size swapInForce();

    void join(Pid pid);

    SpawnTarget entrances();

    /** Whether a process in those cgroups has joined already. */
    boolean holds(CgroupPaths places);

    /** Moves one process out, to where no job's limit applies. */
    void evict(Pid pid);

    /** Every process of the job, nested cgroups included, and none of the scheduler's own. May take long. */
    Set<Pid> processes();

    List<Pid> threads();

    /** Sends SIGKILL to every process, frozen or not. Repeat it until there are none. */
    void killAll();

    /** Removes the cgroups, nested ones first. Returns false while the kernel still holds one. */
    boolean remove();

    Optional<Span> cpuTime();

    /** The part of the CPU time that was spent in user mode, from 0 to 1. */
    Optional<Double> userShare();

    Optional<MemorySample> memory();

    Optional<Size> memoryPeak();

    Optional<Long> refusedForks();

    /** The directory on which a perf event can count the job. */
    Optional<Path> perfDirectory();

    /** Starts to listen, before a process joins. The handler runs on the loop. */
    OomWatch watchOom(EventLoop loop, Runnable handler);
}
