package org.cgwarden.cgroup;

import java.util.Optional;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.CgroupPaths;

/** The subtree in which jobs live, on one version of cgroups. Every method may block, and fails with Refusal or SystemError. */
public interface CgroupBackend {
    /** What is said of a job whose CPUs are not confined. */
    String LOOSELY_BOUND = "bound only by affinity, which it could widen, because no cpuset is delegated to you";

    /** "v1", "hybrid" or "v2". */
    String layout();

    /**
     * Makes the subtree, or takes over the saved one if it still holds jobs. Call it first, and again if the subtree
     * has vanished.
     *
     * @return the subtree, to be saved for the next agent
     */
    CgroupPaths open(String name, CgroupPaths saved);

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

    /** Caps the memory of all jobs together, unless that would kill one. Returns whether the cap holds. */
    boolean limitPool(Size size);

    /** Names a job's cgroups and touches nothing. {@code foreign} is empty unless the job is watched. */
    JobCgroup cgroupOf(CgroupName name, CgroupPaths foreign);

    /** The jobs that have cgroups, whole or in part. */
    Set<CgroupName> existing();

    /** The job in whose own cgroups the process is. */
    Optional<CgroupName> jobAt(CgroupPaths places);
}
