package org.cgwarden;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import jakarta.inject.Singleton;
import java.nio.file.Files;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.Placement;
import org.cgwarden.cgroup.PlacementBeneath;
import org.cgwarden.cgroup.ScopedBackend;
import org.cgwarden.cgroup.SystemdScope;
import org.cgwarden.cgroup.TrialBackends;
import org.cgwarden.cgroup.v1.V1Backend;
import org.cgwarden.cgroup.v2.V2Backend;
import org.cgwarden.config.Settings;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.jspecify.annotations.Nullable;

/** Chooses the cgroup back end, and where its subtree lies. */
final class CgroupModule extends AbstractModule {
    /** If one of these is mounted as v1, the unified hierarchy lacks it, and the v1 back end is used. */
    private static final Set<Controller> SHARED_WITH_V1 =
            EnumSet.of(Controller.MEMORY, Controller.CPUSET, Controller.CPU, Controller.PIDS);

    @Provides
    @Singleton
    static Mounts mounts() {
        return Mounts.ofThisHost();
    }

    @Provides
    @Singleton
    static CgroupBackend backend(Mounts mounts, Settings settings) {
        boolean startedByRun = ProcessHandle.current()
                .info()
                .arguments()
                .filter(words -> List.of(words).contains("--on-demand"))
                .isPresent();
        return backend(mounts, settings.agent().cgroupParent(), startedByRun);
    }

    @Provides
    static TrialBackends trials(Mounts mounts) {
        // Without systemd, the cgroup that `check` is typed in says nothing about the agent's.
        return (cgroupParent, agentsSubtree) ->
                cgroupParent == null && !SystemdScope.isAvailable() && exists(agentsSubtree)
                        ? backend(mounts, agentsSubtree::parent)
                        : backend(mounts, cgroupParent, false);
    }

    private static boolean exists(CgroupPaths subtree) {
        return !subtree.distinct().isEmpty() && subtree.distinct().stream().allMatch(Files::isDirectory);
    }

    private static CgroupBackend backend(Mounts mounts, @Nullable String cgroupParent, boolean leaveCallersUnit) {
        if (cgroupParent != null || !SystemdScope.isAvailable()) {
            return backend(mounts, new PlacementBeneath(mounts, cgroupParent));
        }
        SystemdScope scope = new SystemdScope(mounts);
        return new ScopedBackend(backend(mounts, scope), scope, leaveCallersUnit);
    }

    private static CgroupBackend backend(Mounts mounts, Placement placement) {
        return mounts.controllers().contains(Controller.UNIFIED)
                        && Collections.disjoint(mounts.controllers(), SHARED_WITH_V1)
                ? new V2Backend(placement)
                : new V1Backend(mounts, placement);
    }
}
