package org.cgwarden.cgroup.v1;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.Placement;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;

/** Cgroup v1, with its controllers mounted apart or together, and with or without a unified hierarchy beside them. */
public final class V1Backend implements CgroupBackend {
    private static final Set<Controller> REQUIRED = EnumSet.of(
            Controller.CPUSET,
            Controller.MEMORY,
            Controller.CPUACCT,
            Controller.CPU,
            Controller.FREEZER,
            Controller.PIDS);

    private final Mounts mounts;
    private final Placement placement;
    private volatile CgroupPaths subtree = CgroupPaths.NONE;
    private volatile CpuSet cpus = CpuSet.EMPTY;
    private volatile CpuSet nodes = CpuSet.EMPTY;
    private volatile boolean limitsSwap;

    public V1Backend(Mounts mounts, Placement placement) {
        this.mounts = mounts;
        this.placement = placement;
    }

    @Override
    public String layout() {
        return mounts.controllers().contains(Controller.UNIFIED) ? "hybrid" : "v1";
    }

    @Override
    public synchronized CgroupPaths open(String name, CgroupPaths saved) {
        if (saved.directories().keySet().containsAll(REQUIRED)
                && !CgroupName.within(saved).isEmpty()) {
            // An older release confined no devices, and so saved no path for that hierarchy.
            subtree = make(placement
                    .parents()
                    .child(name)
                    .only(Controller.DEVICES::equals)
                    .overlaidWith(saved));
        } else {
            CgroupPaths wanted = parents().child(name);
            if (!wanted.equals(saved)) {
                saved.distinct().forEach(KernelFiles::removeDirectory);
            }
            subtree = make(wanted);
        }
        try {
            // Old kernels count only a cgroup's own pages unless told otherwise.
            KernelFiles.tryWrite(subtree.of(Controller.MEMORY).resolve("memory.use_hierarchy"), 1);
            // Switch the OOM killer on, which jobs inherit. Otherwise a job would hang at its limit while the agent is
            // down.
            KernelFiles.write(subtree.of(Controller.MEMORY).resolve("memory.oom_control"), 0);
            limitsSwap = Files.exists(subtree.of(Controller.MEMORY).resolve(V1Memory.LIMIT_WITH_SWAP));
            refreshCpus();
        } catch (SystemError failed) {
            close();
            throw failed;
        }
        return subtree;
    }

    private CgroupPaths parents() {
        CgroupPaths parents = placement.parents();
        for (Controller controller : REQUIRED) {
            if (!parents.has(controller)) {
                String name = controller.kernelName();
                throw Refusal.ofNode("the " + name + " cgroup controller is not mounted: run `mount -t cgroup -o "
                        + name + " cgroup /sys/fs/cgroup/" + name + "`");
            }
        }
        return parents;
    }

    /**
     * Creates the subtree. An optional hierarchy only speeds things up, and is left out if it cannot be written. The
     * directory in the devices hierarchy is created later, when a job needs it.
     */
    private static CgroupPaths make(CgroupPaths wanted) {
        Set<Controller> made = EnumSet.noneOf(Controller.class);
        wanted.directories().forEach((controller, directory) -> {
            try {
                if (controller != Controller.DEVICES) {
                    KernelFiles.makeDirectory(directory);
                }
                made.add(controller);
            } catch (SystemError refused) {
                if (REQUIRED.contains(controller)) {
                    wanted.distinct().forEach(KernelFiles::removeDirectory);
                    throw Refusal.ofNode(
                            refused.getMessage() + "; run as root, with the cgroup file systems mounted read-write",
                            refused);
                }
            }
        });
        return wanted.only(made::contains);
    }

    @Override
    public synchronized void close() {
        if (existing().isEmpty()) {
            subtree.distinct().forEach(KernelFiles::removeDirectory);
        }
    }

    @Override
    public synchronized CpuSet refreshCpus() {
        // A v1 cpuset starts empty, and a CPU that comes back online does not return to it.
        Path own = subtree.of(Controller.CPUSET);
        Path parent = subtree.parent().of(Controller.CPUSET);
        nodes = CpuSet.parse(KernelFiles.read(parent.resolve("cpuset.effective_mems")));
        cpus = CpuSet.parse(KernelFiles.read(parent.resolve("cpuset.effective_cpus")))
                .intersect(Host.onlineCpus());
        KernelFiles.write(own.resolve("cpuset.mems"), nodes);
        KernelFiles.write(own.resolve("cpuset.cpus"), cpus);
        // Jobs then start with the subtree's CPUs and nodes, which saves two writes for each.
        KernelFiles.write(own.resolve("cgroup.clone_children"), 1);
        return cpus;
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
    public boolean limitPool(Size size) {
        return KernelFiles.tryWrite(
                subtree.of(Controller.MEMORY).resolve(V1Memory.LIMIT), size.isUnlimited() ? -1 : size.bytes());
    }

    @Override
    public JobCgroup cgroupOf(CgroupName name, CgroupPaths foreign) {
        return new V1JobCgroup(mounts, subtree.child(name.toString()), foreign, limitsSwap);
    }

    @Override
    public CgroupPaths subtree() {
        return subtree;
    }
}
