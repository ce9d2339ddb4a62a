package org.cgwarden.cgroup;

/** Decides beneath which cgroups the agent makes its subtree. */
public interface Placement {
    /** May block, and may be asked again when the subtree has vanished. */
    Places parents();
}
