package org.cgwarden.cgroup.v1;

import com.google.common.collect.Lists;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.cgwarden.cgroup.CgroupCounters;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.cgroup.WatchedCounters;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Signal;
import org.cgwarden.model.Size;

/** A job's cgroups on v1: one in each hierarchy. */
final class V1JobCgroup implements JobCgroup {
    private static final int SHARES_PER_SLOT = 1024;
    private static final int MOST_SHARES = 262_144;

    private final Mounts mounts;
    private final CgroupPaths own;
    private final CgroupPaths foreign;

    private final CgroupPaths joined;
    private final boolean limitsSwap;

    V1JobCgroup(Mounts mounts, CgroupPaths own, CgroupPaths foreign, boolean limitsSwap) {
        this.mounts = mounts;
        this.own = own;
        this.foreign = foreign;
        this.limitsSwap = limitsSwap;

        joined = own.only(controller -> !foreign.has(controller));
    }

    @Override
    public void create(OnOom onOom) {
        own.distinct().forEach(KernelFiles::makeDirectory);
        if (KernelFiles.read(file(Controller.CPUSET, "cpuset.mems")).isEmpty()) {
            // The kernel does not copy a cpuset that has an exclusive sibling.
            for (String list : List.of("cpuset.mems", "cpuset.cpus")) {
                KernelFiles.write(
                        file(Controller.CPUSET, list),
                        KernelFiles.read(own.parent().of(Controller.CPUSET).resolve(list)));
            }
        }
    }

    @Override
    public boolean exists() {
        return own.distinct().stream().allMatch(KernelFiles::mayExist);
    }

    @Override
    public CgroupPaths foreign() {
        return foreign;
    }

    @Override
    public void bind(CpuSet cpus, CpuSet memoryNodes) {

        Path nodes = file(Controller.CPUSET, "cpuset.mems");
        if (!KernelFiles.read(nodes).equals(memoryNodes.toString())) {
            KernelFiles.write(nodes, memoryNodes);
        }
        KernelFiles.write(file(Controller.CPUSET, "cpuset.cpus"), cpus);
    }

    @Override
    public void weigh(int slots) {
        if (slots != 1) {
            KernelFiles.write(file(Controller.CPU, "cpu.shares"), Math.min(MOST_SHARES, slots * SHARES_PER_SLOT));
        }
    }

    @Override
    public void limitMemory(Size memory, Size swap) {
        new V1Memory(own.of(Controller.MEMORY)).limit(memory, swap, limitsSwap);
    }

    @Override
    public void limitPids(Count pids) {
        CgroupDirectories.limitPids(own.of(Controller.PIDS), pids);
    }

    @Override
    public void freeze(boolean frozen) {
        KernelFiles.write(file(Controller.FREEZER, "freezer.state"), frozen ? "FROZEN" : "THAWED");
    }

    @Override
    public boolean isFrozenByScheduler() {
        return foreign.find(Controller.FREEZER).stream()
                .flatMap(job -> KernelFiles.tree(job).stream())
                .anyMatch(cgroup -> !KernelFiles.tryRead(cgroup.resolve("freezer.state"))
                        .orElse("THAWED")
                        .equals("THAWED"));
    }

    @Override
    public void join(Pid pid) {
        CgroupDirectories.join(joined.distinct(), pid);
    }

    @Override
    public SpawnTarget spawnTarget() {
        return new SpawnTarget(
                joined.find(Controller.UNIFIED).orElse(null),
                joined.only(controller -> controller != Controller.UNIFIED).distinct().stream()
                        .map(directory -> directory.resolve("tasks"))
                        .toList());
    }

    @Override
    public boolean holds(CgroupPaths places) {
        return places.directories().entrySet().containsAll(joined.directories().entrySet());
    }

    @Override
    public boolean evict(Predicate<Pid> wanted) {
        boolean empty = true;
        // In reverse, so that a child forked half-way is still listed as the job's.
        for (Path directory : Lists.reverse(own.distinct())) {
            empty &= CgroupDirectories.evict(
                    directory, directory.resolve("../..").normalize(), wanted);
        }
        return empty;
    }

    @Override
    public Set<Pid> processes() {
        return CgroupDirectories.members(membership(), "cgroup.procs");
    }

    @Override
    public Set<Pid> threads() {
        return CgroupDirectories.members(membership(), "tasks");
    }

    /** Slurm's cgroups hold its own daemon too, so the job's processes are those in a hierarchy that is ours. */
    private List<Path> membership() {
        return KernelFiles.tree(own.of(Controller.PIDS));
    }

    @Override
    public void killAll() {
        boolean killed = joined.has(Controller.UNIFIED)
                && KernelFiles.tryWrite(joined.of(Controller.UNIFIED).resolve("cgroup.kill"), 1);
        Path freezer = own.of(Controller.FREEZER);
        try {
            if (!killed) {
                // Frozen, the job can neither fork nor act on the death of its first processes.
                KernelFiles.tryWrite(freezer.resolve("freezer.state"), "FROZEN");
            }
            signal(Signal.KILL);
        } finally {
            // A frozen task does not die, whoever froze it.
            KernelFiles.tree(freezer).forEach(each -> KernelFiles.tryWrite(each.resolve("freezer.state"), "THAWED"));
        }
    }

    @Override
    public boolean remove() {
        return CgroupDirectories.remove(own.distinct());
    }

    @Override
    public CgroupCounters counters() {
        CgroupCounters counters = new V1Counters(mounts, own, false);
        return foreign.directories().isEmpty()
                ? counters
                : new WatchedCounters(
                        counters,
                        new V1Counters(mounts, own.overlaidWith(foreign), foreign.has(Controller.MEMORY)),
                        foreign);
    }

    private Path file(Controller controller, String name) {
        return own.of(controller).resolve(name);
    }
}
