package org.cgwarden.cgroup.v2;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.cgroup.BatchCgroup;
import org.cgwarden.cgroup.CgroupCounters;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.cgroup.WatchedCounters;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.gpu.DeviceProgram;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.model.job.OnOom;
import org.jspecify.annotations.Nullable;

/** A job's cgroup on v2. A process is in only one cgroup, so a watched job's processes stay in the scheduler's. */
final class V2JobCgroup implements JobCgroup {
    private static final int WEIGHT_PER_SLOT = 100;
    private static final int MOST_WEIGHT = 10_000;

    private final Path own;
    private final Path outside;
    private final @Nullable Path theirs;

    /** Equal to {@link #theirs} if the scheduler keeps its own processes there too, and otherwise null. */
    private final @Nullable Path shared;

    private final SharedCgroup sharing = new SharedCgroup();
    private final boolean limitsSwap;
    private final AncestorOomWatch ancestors;
    private final @Nullable Affinities affinities;

    /** {@code affinities} binds the job where there is no cpuset, and is otherwise null. */
    V2JobCgroup(
            Path subtree,
            CgroupName name,
            CgroupPaths foreign,
            boolean limitsSwap,
            AncestorOomWatch ancestors,
            @Nullable Affinities affinities) {
        this.affinities = affinities;
        this.limitsSwap = limitsSwap;
        this.ancestors = ancestors;
        own = subtree.resolve(name.toString());
        outside = V2Parent.leafBeside(subtree);
        theirs = foreign.find(Controller.UNIFIED).orElse(null);
        shared = theirs != null && BatchCgroup.isShared(theirs) ? theirs : null;
    }

    @Override
    public void create(OnOom onOom) {
        KernelFiles.makeDirectory(own);
        if (onOom == OnOom.JOB) {
            chooseVictims(onOom);
        }
    }

    @Override
    public void chooseVictims(OnOom onOom) {
        Path file = own.resolve("memory.oom.group");
        if (onOom == OnOom.JOB) {
            KernelFiles.tryWrite(file, 1);
        } else if (KernelFiles.tryRead(file).isPresent()) {
            KernelFiles.write(file, 0);
        }
    }

    @Override
    public void freeze(boolean frozen) {
        Path file = own.resolve("cgroup.freeze");
        if (KernelFiles.mayExist(file)) {
            KernelFiles.write(file, frozen ? 1 : 0);
        } else if (frozen) {
            throw Refusal.ofNode("cgroup v2 needs Linux 5.2 for that");
        }
    }

    @Override
    public boolean isFrozen() {
        return KernelFiles.tryRead(own.resolve("cgroup.freeze")).orElse("0").equals("1");
    }

    @Override
    public boolean isFrozenByScheduler() {
        return Stream.concat(homes().stream().skip(1), sharedTree().stream())
                .anyMatch(
                        step -> KernelFiles.table(step.resolve("cgroup.events")).getOrDefault("frozen", 0L) == 1);
    }

    @Override
    public boolean exists() {
        return KernelFiles.mayExist(own);
    }

    @Override
    public CgroupPaths foreign() {
        Path directory = theirs;
        return directory == null
                ? CgroupPaths.NONE
                : new CgroupPaths(Maps.asMap(EnumSet.allOf(Controller.class), any -> directory));
    }

    @Override
    public void bind(CpuSet cpus, CpuSet memoryNodes) {
        if (affinities != null) {
            affinities.bind(own, cpus, this::threads);
            return;
        }

        if (!KernelFiles.read(own.resolve("cpuset.mems.effective")).equals(memoryNodes.toString())) {
            KernelFiles.write(own.resolve("cpuset.mems"), memoryNodes);
        }
        KernelFiles.write(own.resolve("cpuset.cpus"), cpus);
    }

    @Override
    public void weigh(int slots) {
        Path weight = own.resolve("cpu.weight");
        if (slots != 1 && (!UserMode.isOn() || KernelFiles.mayExist(weight))) {
            KernelFiles.write(weight, Math.min(MOST_WEIGHT, slots * WEIGHT_PER_SLOT));
        }
    }

    @Override
    public void limitMemory(Size memory, Size swap) {

        if (limitsSwap) {
            new V2Memory(own).limit(memory, swap);
        } else {
            new V2Memory(own).limit(memory);
        }
    }

    @Override
    public void limitPids(Count pids) {
        CgroupDirectories.limitPids(own, pids);
    }

    @Override
    public void deny(List<Gpu> gpus) {
        DeviceProgram.attach(own, gpus);
    }

    @Override
    public boolean counts(CgroupPaths places) {
        return places.find(Controller.UNIFIED)
                .map(place -> place.startsWith(own) || (theirs != null && place.startsWith(theirs)))
                .orElse(true);
    }

    @Override
    public void join(Pid pid) {
        if (theirs == null) {
            CgroupDirectories.join(List.of(own), pid);
        }
        if (affinities != null) {
            affinities.admit(own, pid);
        }
    }

    @Override
    public SpawnTarget spawnTarget() {
        return new SpawnTarget(own, List.of(), own);
    }

    @Override
    public boolean holds(CgroupPaths places) {
        return places.find(Controller.UNIFIED).filter(own::equals).isPresent();
    }

    @Override
    public boolean evict(Predicate<Pid> wanted) {
        if (KernelFiles.mayExist(own)) {
            KernelFiles.makeDirectory(outside);
        }
        return CgroupDirectories.evict(own, outside, pid -> {
            boolean leaves = wanted.test(pid);
            if (leaves && affinities != null) {
                affinities.dismiss(own, pid);
            }
            return leaves;
        });
    }

    @Override
    public Set<Pid> processes() {
        return shared == null
                ? members("cgroup.procs")
                : Sets.union(
                        members("cgroup.procs"),
                        sharing.jobsAmong(CgroupDirectories.members(sharedTree(), "cgroup.procs")));
    }

    @Override
    public Set<Pid> threads() {
        // This includes the scheduler's threads in a shared cgroup. They are few and asleep, so they never count as
        // busy.
        return Sets.union(members("cgroup.threads"), CgroupDirectories.members(sharedTree(), "cgroup.threads"));
    }

    private List<Path> sharedTree() {
        return shared == null ? List.of() : KernelFiles.tree(shared);
    }

    private Set<Pid> members(String file) {
        return CgroupDirectories.members(
                homes().stream()
                        .flatMap(home -> KernelFiles.tree(home).stream())
                        .toList(),
                file);
    }

    /**
     * The cgroups that hold the job's processes and no others. That leaves out each step's {@code slurm}, where Slurm
     * keeps its daemon, and the step {@code extern}, whose process holds the allocation open.
     */
    private List<Path> homes() {
        Stream<Path> steps = Stream.ofNullable(shared == null ? theirs : null)
                .flatMap(job -> KernelFiles.subdirectories(job).stream())
                .filter(step -> !step.endsWith("step_extern"));
        return Stream.concat(Stream.of(own), steps.map(step -> step.resolve("user")))
                .toList();
    }

    @Override
    public void killAll() {
        boolean killed = true;
        for (Path home : homes()) {
            killed &= KernelFiles.tryWrite(home.resolve("cgroup.kill"), 1);
        }
        if (shared != null) {
            // Signal each process, because cgroup.kill and the freezer would hit LSF's job starter too.
            signal(Signal.KILL);
            return;
        }
        if (killed) {
            return;
        }
        // Freeze the job first, so that it can neither fork nor react to the death of its first processes.
        Path freeze = own.resolve("cgroup.freeze");
        if (!KernelFiles.tryWrite(freeze, 1)) {
            killWithForksBarred();
            return;
        }
        try {
            signal(Signal.KILL);
        } finally {
            KernelFiles.tryWrite(freeze, 0);
        }
    }

    /** For a kernel with no freezer. Without the bar, processes that fork and exit would outrun any list of them. */
    private void killWithForksBarred() {
        Path limit = own.resolve("pids.max");
        String before = KernelFiles.tryRead(limit).orElse("max");
        KernelFiles.tryWrite(limit, 0);
        try {
            signal(Signal.KILL);
        } finally {
            KernelFiles.tryWrite(limit, before);
        }
    }

    @Override
    public boolean remove() {
        boolean gone = CgroupDirectories.remove(List.of(own));
        if (gone && affinities != null) {
            affinities.forget(own);
        }
        return gone;
    }

    @Override
    public CgroupCounters counters() {
        CgroupCounters counters = new V2Counters(own, false, ancestors);
        return theirs == null
                ? counters
                : new WatchedCounters(counters, new V2Counters(theirs, true, ancestors), foreign());
    }
}
