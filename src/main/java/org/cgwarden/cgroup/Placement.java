package org.cgwarden.cgroup;

import org.cgwarden.model.host.CgroupPaths;

/** Decides beneath which cgroups the agent makes its subtree. */
public interface Placement {
    /** May block. The back end calls this again if the subtree has vanished. */
    CgroupPaths parents();
}
