package org.cgwarden.cgroup;

import org.cgwarden.model.host.CgroupPaths;
import org.jspecify.annotations.Nullable;

/** Makes a back end like the agent's, on which {@code check} can try things out without disturbing it. */
public interface TrialBackends {
    /** {@code agentsSubtree} is what the last agent saved, if any did. */
    CgroupBackend create(@Nullable String cgroupParent, CgroupPaths agentsSubtree);
}
