package org.cgwarden.cgroup;

import org.cgwarden.model.host.CgroupPaths;

/**
 * The cgroups of one job. A failure throws SystemError. Every method may block, except {@link #counters} and
 * {@link #exists}. In some hierarchies a watched job lives in its scheduler's cgroups. The agent never changes their
 * limits, and never moves a process into them.
 */
public interface JobCgroup extends CgroupControls, CgroupMembers {
    /** Whether all of the job's own cgroups exist. */
    boolean exists();

    /** The scheduler's cgroup for each controller that the scheduler sets. */
    CgroupPaths foreign();

    CgroupCounters counters();
}
