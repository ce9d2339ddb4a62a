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

    /** Never kills: a limit below what the job holds fails with EBUSY, and the old one stays. */
    void limitMemory(Size memory, Size swap);

    void limitPids(Count pids);

    /** Keeps processes that join from now on from opening these devices. */
    void deny(List<Gpu> gpus);

    /** Whether the kernel's OOM killer takes the whole job, where it can. Elsewhere the agent does. */
    default void chooseVictims(OnOom onOom) {}

    /** Stops or resumes every process, unseen by them. */
    void freeze(boolean frozen);

    /** Whether it has been told to freeze, and not to thaw since. */
    boolean isFrozen();

    /** Removes the cgroups, nested ones first. Returns false while the kernel still holds one. */
    boolean remove();
}
