package org.cgwarden.cgroup.v2;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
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

/** A job's cgroup on v2. A process has only one, so a watched job stays wholly Slurm's, and ours only marks it. */
final class V2JobCgroup implements JobCgroup {
    private static final int WEIGHT_PER_SLOT = 100;
    private static final int MOST_WEIGHT = 10_000;

    private final Path own;
    private final Path outside;
    private final Path inUse;
    private final CgroupPaths foreign;
    private final boolean watched;
    private final boolean limitsSwap;
    private final AncestorOomWatch pools;

    V2JobCgroup(Path subtree, CgroupName name, CgroupPaths foreign, boolean limitsSwap, AncestorOomWatch pools) {
        this.foreign = foreign;
        this.limitsSwap = limitsSwap;
        this.pools = pools;
        own = subtree.resolve(name.toString());
        outside = V2Parent.leafBeside(subtree);
        watched = foreign.has(Controller.UNIFIED);
        inUse = watched ? foreign.of(Controller.UNIFIED) : own;
    }

    @Override
    public void create(OnOom onOom) {
        KernelFiles.makeDirectory(own);
        if (onOom == OnOom.JOB) {
            // Where the kernel cannot kill the whole job, the agent does.
            KernelFiles.tryWrite(own.resolve("memory.oom.group"), 1);
        }
    }

    @Override
    public boolean exists() {
        return Files.isDirectory(own);
    }

    @Override
    public CgroupPaths foreign() {
        return foreign;
    }

    @Override
    public boolean isForeign(Controller controller) {
        return watched;
    }

    @Override
    public void bind(CpuSet cpus, CpuSet memoryNodes) {
        if (watched) {
            return;
        }
        if (!KernelFiles.read(own.resolve("cpuset.mems.effective")).equals(memoryNodes.toString())) {
            KernelFiles.write(own.resolve("cpuset.mems"), memoryNodes);
        }
        KernelFiles.write(own.resolve("cpuset.cpus"), cpus);
    }

    @Override
    public void weigh(int slots) {
        if (!watched && slots != 1) {
            KernelFiles.write(own.resolve("cpu.weight"), Math.min(MOST_WEIGHT, slots * WEIGHT_PER_SLOT));
        }
    }

    @Override
    public void limitMemory(Size memory, Size swap) {
        if (watched) {
            return;
        }
        if (limitsSwap) {
            new V2Memory(own).limit(memory, swap);
        } else {
            new V2Memory(own).limit(memory);
        }
    }

    @Override
    public void limitPids(Count pids) {
        if (!watched) {
            CgroupDirectories.limitPids(own, pids);
        }
    }

    @Override
    public InForce inForce() {
        return new InForce(
                CgroupDirectories.list(inUse.resolve("cpuset.cpus.effective")).orElse(null),
                new V2Memory(inUse).limitInForce().orElse(null),
                // Slurm does not enable the pids controller for its jobs.
                CgroupDirectories.pidsLimit(inUse).orElse(watched ? Count.UNLIMITED : null));
    }

    @Override
    public Size swapInForce() {
        return KernelFiles.number(inUse.resolve("memory.swap.max"))
                .map(Size::new)
                .orElse(Size.UNLIMITED);
    }

    @Override
    public void join(Pid pid) {
        if (!watched) {
            CgroupDirectories.join(List.of(own), pid);
        }
    }

    @Override
    public SpawnTarget entrances() {
        return watched ? SpawnTarget.NONE : new SpawnTarget(own, List.of());
    }

    @Override
    public boolean holds(CgroupPaths places) {
        return places.find(Controller.UNIFIED).filter(inUse::equals).isPresent();
    }

    @Override
    public void evict(Pid pid) {
        if (!watched) {
            KernelFiles.makeDirectory(outside);
            CgroupDirectories.join(List.of(outside), pid);
        }
    }

    @Override
    public Set<Pid> processes() {
        return members("cgroup.procs");
    }

    @Override
    public List<Pid> threads() {
        return List.copyOf(members("cgroup.threads"));
    }

    private Set<Pid> members(String file) {
        return CgroupDirectories.members(
                homes().stream()
                        .flatMap(home -> KernelFiles.tree(home).stream())
                        .toList(),
                file);
    }

    /**
     * The cgroups that hold the job's processes and no others. Slurm keeps its daemon in each step's {@code slurm}, and
     * the process that holds an allocation open in the step {@code extern}.
     */
    private List<Path> homes() {
        if (!watched) {
            return List.of(own);
        }
        return KernelFiles.subdirectories(inUse).stream()
                .filter(step -> !step.endsWith("step_extern"))
                .map(step -> step.resolve("user"))
                .toList();
    }

    @Override
    public void killAll() {
        boolean killed = true;
        for (Path home : homes()) {
            killed &= KernelFiles.tryWrite(home.resolve("cgroup.kill"), 1);
        }
        if (killed) {
            return;
        }
        // Frozen, the job can neither fork nor act on the death of its first processes.
        Path freeze = own.resolve("cgroup.freeze");
        if (!KernelFiles.tryWrite(freeze, 1)) {
            killWithForksBarred();
            return;
        }
        try {
            CgroupDirectories.signal(this::processes, Signal.KILL);
        } finally {
            KernelFiles.tryWrite(freeze, 0);
        }
    }

    /** Where there is no freezer. Processes that fork and exit would otherwise outrun any list of them. */
    private void killWithForksBarred() {
        Path limit = own.resolve("pids.max");
        String before = KernelFiles.tryRead(limit).orElse("max");
        KernelFiles.tryWrite(limit, 0);
        try {
            CgroupDirectories.signal(this::processes, Signal.KILL);
        } finally {
            KernelFiles.tryWrite(limit, before);
        }
    }

    @Override
    public boolean remove() {
        return CgroupDirectories.remove(List.of(own));
    }

    @Override
    public Optional<Span> cpuTime() {
        return Optional.ofNullable(cpuCounters().get("usage_usec"))
                .map(micros -> new Span(TimeUnit.MICROSECONDS.toNanos(micros)));
    }

    @Override
    public Optional<Double> userShare() {
        Map<String, Long> micros = cpuCounters();
        return CgroupDirectories.share(micros.get("user_usec"), micros.get("system_usec"));
    }

    private Map<String, Long> cpuCounters() {
        return KernelFiles.table(inUse.resolve("cpu.stat"));
    }

    @Override
    public Optional<MemorySample> memory() {
        return new V2Memory(inUse).sample();
    }

    @Override
    public Optional<Size> memoryPeak() {
        return new V2Memory(inUse).peak();
    }

    @Override
    public Optional<Long> refusedForks() {
        return CgroupDirectories.refusedForks(inUse);
    }

    @Override
    public Optional<Path> perfDirectory() {
        return Optional.of(inUse);
    }

    @Override
    public OomWatch watchOom(EventLoop loop, Runnable handler) {
        return new V2OomWatch(inUse, watched, pools, loop, handler);
    }
}
