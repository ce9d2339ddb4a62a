package org.cgwarden.cgroup.v1;

import com.google.common.collect.Lists;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Signal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;

/** A job's cgroups on v1: one in each hierarchy. */
final class V1JobCgroup implements JobCgroup {
    private static final int SHARES_PER_SLOT = 1024;
    private static final int MOST_SHARES = 262_144;

    private final Mounts mounts;
    private final CgroupPaths own;
    private final CgroupPaths foreign;
    private final CgroupPaths inUse;
    private final CgroupPaths joined;
    private final boolean limitsSwap;

    V1JobCgroup(Mounts mounts, CgroupPaths own, CgroupPaths foreign, boolean limitsSwap) {
        this.mounts = mounts;
        this.own = own;
        this.foreign = foreign;
        this.limitsSwap = limitsSwap;
        inUse = own.overlaidWith(foreign);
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
        return own.distinct().stream().allMatch(Files::isDirectory);
    }

    @Override
    public CgroupPaths foreign() {
        return foreign;
    }

    @Override
    public boolean isForeign(Controller controller) {
        return foreign.has(controller);
    }

    @Override
    public void bind(CpuSet cpus, CpuSet memoryNodes) {
        if (isForeign(Controller.CPUSET)) {
            return;
        }
        Path nodes = file(Controller.CPUSET, "cpuset.mems");
        if (!KernelFiles.read(nodes).equals(memoryNodes.toString())) {
            KernelFiles.write(nodes, memoryNodes);
        }
        KernelFiles.write(file(Controller.CPUSET, "cpuset.cpus"), cpus);
    }

    @Override
    public void weigh(int slots) {
        if (!isForeign(Controller.CPU) && slots != 1) {
            KernelFiles.write(file(Controller.CPU, "cpu.shares"), Math.min(MOST_SHARES, slots * SHARES_PER_SLOT));
        }
    }

    @Override
    public void limitMemory(Size memory, Size swap) {
        if (!isForeign(Controller.MEMORY)) {
            memoryCgroup().limit(memory, swap, limitsSwap);
        }
    }

    @Override
    public void limitPids(Count pids) {
        if (!isForeign(Controller.PIDS)) {
            CgroupDirectories.limitPids(own.of(Controller.PIDS), pids);
        }
    }

    @Override
    public InForce inForce() {
        return new InForce(
                CgroupDirectories.list(file(Controller.CPUSET, "cpuset.effective_cpus"))
                        .orElse(null),
                memoryCgroup().limit(V1Memory.LIMIT).orElse(null),
                CgroupDirectories.pidsLimit(inUse.of(Controller.PIDS)).orElse(null));
    }

    @Override
    public Size swapInForce() {
        V1Memory memory = memoryCgroup();
        return memory.limit(V1Memory.LIMIT_WITH_SWAP)
                .filter(both -> !both.isUnlimited())
                .flatMap(both ->
                        memory.limit(V1Memory.LIMIT).map(alone -> new Size(Math.max(0, both.bytes() - alone.bytes()))))
                .orElse(Size.UNLIMITED);
    }

    @Override
    public void join(Pid pid) {
        CgroupDirectories.join(joined.distinct(), pid);
    }

    @Override
    public SpawnTarget entrances() {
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
    public void evict(Pid pid) {
        // In reverse, so that a child forked half-way is still listed as the job's.
        CgroupDirectories.join(Lists.reverse(joined.parent().parent().distinct()), pid);
    }

    @Override
    public Set<Pid> processes() {
        return CgroupDirectories.members(membership(), "cgroup.procs");
    }

    @Override
    public List<Pid> threads() {
        return List.copyOf(CgroupDirectories.members(membership(), "tasks"));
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
            CgroupDirectories.signal(this::processes, Signal.KILL);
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
    public Optional<Span> cpuTime() {
        return KernelFiles.number(cpuAccount().resolve("cpuacct.usage")).map(Span::new);
    }

    @Override
    public Optional<Double> userShare() {
        Map<String, Long> ticks = KernelFiles.table(cpuAccount().resolve("cpuacct.stat"));
        return CgroupDirectories.share(ticks.get("user"), ticks.get("system"));
    }

    private Path cpuAccount() {
        return inUse.of(Controller.CPUACCT);
    }

    @Override
    public Optional<MemorySample> memory() {
        return memoryCgroup().sample();
    }

    @Override
    public Optional<Size> memoryPeak() {
        return memoryCgroup().peak();
    }

    @Override
    public Optional<Long> refusedForks() {
        return CgroupDirectories.refusedForks(inUse.of(Controller.PIDS));
    }

    @Override
    public Optional<Path> perfDirectory() {
        return inUse.find(
                mounts.controllers().contains(Controller.PERF_EVENT) ? Controller.PERF_EVENT : Controller.UNIFIED);
    }

    @Override
    public OomWatch watchOom(EventLoop loop, Runnable handler) {
        return new V1OomWatch(memoryCgroup(), isForeign(Controller.MEMORY), mounts, loop, handler);
    }

    private V1Memory memoryCgroup() {
        return new V1Memory(inUse.of(Controller.MEMORY));
    }

    private Path file(Controller controller, String name) {
        return inUse.of(controller).resolve(name);
    }
}
