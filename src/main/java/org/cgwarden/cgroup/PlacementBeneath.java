package org.cgwarden.cgroup;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.jspecify.annotations.Nullable;

/** Puts the subtree beneath {@code agent.cgroup-parent}, which must exist, or else beneath the agent's own cgroups. */
public record PlacementBeneath(Mounts mounts, @Nullable String configuredParent) implements Placement {
    @Override
    public CgroupPaths parents() {
        CgroupPaths own = mounts.placesOf(ThisProcess.pid()).only(controller -> controller != Controller.SYSTEMD);
        if (configuredParent == null) {
            return own;
        }
        String cgroup = configuredParent.startsWith("/") ? configuredParent : "/" + configuredParent;
        Map<Controller, Path> configured = new EnumMap<>(Controller.class);
        for (Controller controller : own.directories().keySet()) {
            mounts.directory(controller, cgroup)
                    .filter(Files::isDirectory)
                    .ifPresent(directory -> configured.put(controller, directory));
        }
        if (configured.isEmpty()) {
            throw Refusal.ofNode("agent.cgroup-parent " + Text.quote(cgroup)
                    + " does not exist: create that cgroup, and name it as /proc/PID/cgroup would");
        }
        return own.overlaidWith(new CgroupPaths(configured));
    }
}
