package org.cgwarden.cgroup;

import org.cgwarden.model.host.CgroupPaths;
import org.jspecify.annotations.Nullable;

/** Makes a back end like the agent's, on which {@code check} can run trials without disturbing the agent. */
public interface TrialBackends {
    /** {@code agentsSubtree} is the subtree that the last agent saved. It is empty if no agent saved one. */
    CgroupBackend create(@Nullable String cgroupParent, CgroupPaths agentsSubtree);
}
