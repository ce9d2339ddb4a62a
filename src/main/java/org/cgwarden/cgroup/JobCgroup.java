package org.cgwarden.cgroup;

import org.cgwarden.model.host.CgroupPaths;

/**
 * The cgroups of one job. Whatever fails throws SystemError, and only {@link #counters} and {@link #exists} never block.
 * A watched job lives in some hierarchies in its scheduler's cgroups, which are read, and never written or joined.
 */
public interface JobCgroup extends CgroupControls, CgroupMembers {
    /** Whether all of its own are there. */
    boolean exists();

    /** The scheduler's cgroups, for each controller whose settings are the scheduler's. */
    CgroupPaths foreign();

    CgroupCounters counters();
}
