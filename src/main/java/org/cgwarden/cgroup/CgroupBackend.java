package org.cgwarden.cgroup;

import java.util.Optional;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.CgroupPaths;

/**
 * The subtree in which jobs live, on one version of cgroups. Every method may block, and fails with Refusal or
 * SystemError.
 */
public interface CgroupBackend {
    /** The words that tell a user that a job's CPUs are not confined. */
    String LOOSELY_BOUND = "bound only by affinity, which it could widen, because no cpuset is delegated to you";

    /** "v1", "hybrid" or "v2". */
    String layout();

    /**
     * Makes the subtree, or takes over the saved subtree if it still holds jobs. Call this before any other method, and
     * again if the subtree has vanished.
     *
     * @return the subtree, to be saved for the next agent
     */
    CgroupPaths open(String name, CgroupPaths saved);

    /** Empty until {@link #open}. */
    CgroupPaths subtree();

    /** Removes the subtree if no job is left in it. */
    void close();

    /** The online CPUs that the subtree's parent allows. Call it again after a CPU has come or gone. */
    CpuSet refreshCpus();

    /** The NUMA nodes that the subtree's parent allows. */
    CpuSet memoryNodes();

    /** False where the kernel does not account for swap. */
    boolean limitsSwap();

    /** False where jobs are bound by affinity alone, for want of a cpuset. */
    default boolean confinesCpus() {
        return true;
    }

    /** Limits the memory of all jobs together, unless that would kill a job. Returns whether the limit is set. */
    boolean limitPool(Size size);

    /**
     * A handle on a job's cgroups, which need not exist. {@code foreign} holds the scheduler's cgroups of a watched
     * job, and is empty for any other job.
     */
    JobCgroup cgroupOf(CgroupName name, CgroupPaths foreign);

    /** The jobs that have a cgroup in at least one hierarchy. */
    default Set<CgroupName> existing() {
        return CgroupName.within(subtree());
    }

    /** The job whose own cgroups hold a process that is in these cgroups. */
    default Optional<CgroupName> jobAt(CgroupPaths places) {
        return CgroupName.enclosing(subtree(), places);
    }
}
