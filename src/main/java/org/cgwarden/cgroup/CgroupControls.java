package org.cgwarden.cgroup;

import java.util.List;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.OnOom;

/** Makes, sets and removes a job's own cgroups. */
public interface CgroupControls {
    /** Makes the cgroups, unbound and unlimited. */
    void create(OnOom onOom);

    void bind(CpuSet cpus, CpuSet memoryNodes);

    /** Gives the job a share of a contended CPU in proportion to its slots. */
    void weigh(int slots);

    /** Never kills. A limit below the job's present use fails with EBUSY, and the old limit stays. */
    void limitMemory(Size memory, Size swap);

    void limitPids(Count pids);

    /** Denies these devices to the processes that join from now on. */
    void deny(List<Gpu> gpus);

    /** Sets whether the kernel's OOM killer kills the whole job. Where the kernel cannot, the agent kills the rest. */
    default void chooseVictims(OnOom onOom) {}

    /** Stops or resumes every process. The processes get no signal. */
    void freeze(boolean frozen);

    /** Whether the job was last told to freeze, even if some processes have yet to stop. */
    boolean isFrozen();

    /** Removes the cgroups, nested ones first. Returns false if the kernel refuses to remove any of them. */
    boolean remove();
}
