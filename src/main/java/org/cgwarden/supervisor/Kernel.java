package org.cgwarden.supervisor;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.cgwarden.allocation.Allocator;
import org.cgwarden.allocation.Topology;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.observe.JoinedProcesses;
import org.jspecify.annotations.Nullable;

/** What the supervisor needs of the operating system. A call that cannot tell throws: it never guesses. */
public interface Kernel {
    /** The node's CPUs and memory, as jobs may use them. */
    record Machine(Topology topology, CpuSet online, CpuSet memoryNodes, Allocator allocator, boolean bindsNodes) {
        CpuSet memoryNodesFor(CpuSet cpus) {
            CpuSet near = bindsNodes ? topology.memoryNodesOf(cpus).intersect(memoryNodes) : CpuSet.EMPTY;
            return near.isEmpty() ? memoryNodes : near;
        }
    }

    /** Rings when a job has run for a set time on one of its CPUs. Closing may block. */
    record Alarm(Consumer<Span> ringAfter, Runnable close) {}

    record Owner(Uid uid, String name) {
        /** Only root and the trusted accounts may see such a job. */
        static final Owner UNKNOWN = new Owner(Uid.ROOT, "(unknown)");
    }

    /** Changes at each boot. */
    String bootId();

    /** As it was last surveyed. */
    Machine machine();

    CpuSet onlineCpus();

    /** False where a job can widen its own set of CPUs. */
    boolean confinesCpus();

    /** As they were last found. */
    List<Gpu> gpus();

    /** By device, as far as the driver answers. Blocks for a bounded time, and never throws. */
    Map<String, GpuReading> readGpus(Gpus held);

    /** Whether a process that has joined, or a child of a member, runs outside the cgroups. Blocks. */
    boolean hasLost(JobCgroup cgroup, JoinedProcesses joined);

    /** Names a job's cgroups and touches nothing. */
    JobCgroup cgroupOf(CgroupName name, CgroupPaths foreign);

    /** The jobs that have cgroups, whole or in part. */
    Set<CgroupName> existing();

    /** Makes the cgroup in which jobs live, if it has vanished. Blocks. */
    void remakeSubtree();

    /**
     * Listens for OOM notices. The handler runs on the event thread, as do those of {@link #openAlarm} and {@link
     * #watchExit}.
     */
    OomWatch watchOom(JobCgroup cgroup, Runnable handler);

    /** What the kernel's log has said since that time of OOM kills in the job. Never throws. */
    OomTestimony testimony(CgroupName name, CgroupPaths foreign, Span since);

    /** When the kernel's log last told of the whole host running out of memory. Null if it has not. Never throws. */
    @Nullable
    Span hostRanOutAt();

    /** Blocks. */
    Alarm openAlarm(JobCgroup cgroup, CpuSet cpus, Runnable handler);

    /** Calls the handler whenever the process may have exited. Returns what calls that off. Never throws. */
    Runnable watchExit(ProcessIdentity process, Runnable handler);

    /** Whether the descriptors that are left must be kept for reading, killing and answering. */
    boolean isShortOfDescriptors();

    boolean isRunning(ProcessIdentity process);

    /** The owner of the processes in the cgroups, or root if there is no process. May block. */
    Owner ownerOf(JobCgroup cgroup);
}
