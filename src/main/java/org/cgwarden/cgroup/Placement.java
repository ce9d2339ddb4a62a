package org.cgwarden.cgroup;

import org.cgwarden.model.host.CgroupPaths;

/** Decides beneath which cgroups the agent makes its subtree. */
public interface Placement {
    /** May block, and may be asked again when the subtree has vanished. */
    CgroupPaths parents();
}
