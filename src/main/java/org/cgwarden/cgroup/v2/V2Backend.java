package org.cgwarden.cgroup.v2;

import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Placement;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.UserMode;
import org.jspecify.annotations.Nullable;

/**
 * Cgroup v2. A cgroup that passes controllers on can hold no process, so processes that belong to no job go in a leaf
 * cgroup beside the subtree.
 */
public final class V2Backend implements CgroupBackend {
    private final Placement placement;
    private final AncestorOomWatch pools = new AncestorOomWatch();
    private volatile CgroupPaths subtree = CgroupPaths.NONE;
    private volatile CpuSet nodes = CpuSet.EMPTY;
    private volatile boolean limitsSwap;
    private volatile @Nullable Affinities affinities;
    private @Nullable V2Parent parent;

    public V2Backend(Placement placement) {
        this.placement = placement;
    }

    @Override
    public String layout() {
        return "v2";
    }

    @Override
    public synchronized CgroupPaths open(String name, CgroupPaths saved) {
        if (saved.has(Controller.UNIFIED) && !CgroupName.within(saved).isEmpty()) {
            subtree = saved;
            KernelFiles.tree(root()).forEach(directory -> new V2Memory(directory).endSqueeze());
        } else {
            make(name);
            if (!subtree.equals(saved)) {
                saved.distinct().forEach(KernelFiles::removeDirectory);
            }
        }
        limitsSwap = new V2Memory(root()).accountsForSwap();
        boolean lacksCpuset = UserMode.isOn()
                && !KernelFiles.read(root().resolve("cgroup.subtree_control")).contains("cpuset");
        affinities = lacksCpuset ? Objects.requireNonNullElseGet(affinities, Affinities::new) : null;
        refreshCpus();
        return subtree;
    }

    private void make(String name) {
        // If the agent has moved itself into the leaf, keep the old parent: the subtree does not belong in the leaf.
        V2Parent chosen =
                parent != null && parent.holdsAgent() ? parent : new V2Parent(parentDirectory(), name, UserMode.isOn());
        parent = chosen;
        subtree = new CgroupPaths(Map.of(Controller.UNIFIED, chosen.subtree()));
        try {
            chosen.makeSubtree();
        } catch (Refusal refused) {
            close();
            throw refused;
        }
    }

    private Path parentDirectory() {
        return placement
                .parents()
                .find(Controller.UNIFIED)
                .orElseThrow(() -> Refusal.ofNode("the agent's cgroup is not visible under /sys/fs/cgroup:"
                        + " mount cgroup2 there, or give the container a cgroup namespace of its own"));
    }

    @Override
    public synchronized void close() {
        if (subtree.has(Controller.UNIFIED) && existing().isEmpty()) {
            KernelFiles.removeDirectory(root());
            if (parent != null) {
                parent.restore();
            }
            KernelFiles.removeDirectory(V2Parent.leafBeside(root()));
        }
    }

    @Override
    public CpuSet refreshCpus() {
        if (!confinesCpus()) {
            // Any cpuset above the agent has already narrowed the agent's own affinity.
            return ProcessTable.affinity(ThisProcess.pid()).orElseThrow().intersect(Host.onlineCpus());
        }
        nodes = CpuSet.parse(KernelFiles.read(root().resolve("cpuset.mems.effective")));
        return CpuSet.parse(KernelFiles.read(root().resolve("cpuset.cpus.effective")))
                .intersect(Host.onlineCpus());
    }

    @Override
    public CpuSet memoryNodes() {
        return nodes;
    }

    @Override
    public boolean limitsSwap() {
        return limitsSwap;
    }

    @Override
    public boolean confinesCpus() {
        return affinities == null;
    }

    @Override
    public boolean limitPool(Size size) {
        try {
            new V2Memory(root()).limit(size);
            return true;
        } catch (SystemError refused) {
            return false;
        }
    }

    @Override
    public JobCgroup cgroupOf(CgroupName name, CgroupPaths foreign) {
        return new V2JobCgroup(root(), name, foreign, limitsSwap, pools, affinities);
    }

    @Override
    public CgroupPaths subtree() {
        return subtree;
    }

    private Path root() {
        return subtree.of(Controller.UNIFIED);
    }
}
