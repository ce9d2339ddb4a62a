package org.cgwarden.cgroup.v1;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.cgwarden.cgroup.CgroupCounters;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.cgroup.WatchedCounters;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.OnOom;

/** A job's cgroups on v1: one in each hierarchy. */
final class V1JobCgroup implements JobCgroup {
    private static final int SHARES_PER_SLOT = 1024;
    private static final int MOST_SHARES = 262_144;
    private static final int ADOPTION_ROUNDS = 8;

    private final Mounts mounts;
    private final CgroupPaths own;
    private final CgroupPaths foreign;

    private final CgroupPaths joined;
    private final boolean limitsSwap;

    /** The cgroup in the devices hierarchy. It is created only for a job that is denied a device. */
    private final Optional<Path> devices;

    V1JobCgroup(Mounts mounts, CgroupPaths all, CgroupPaths foreign, boolean limitsSwap) {
        this.mounts = mounts;
        own = all.only(controller -> controller != Controller.DEVICES);
        devices = all.find(Controller.DEVICES);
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
    public boolean isFrozen() {
        return KernelFiles.read(file(Controller.FREEZER, "freezer.self_freezing"))
                .equals("1");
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
    public boolean isUnkillable() {
        return isFrozenByScheduler();
    }

    /**
     * Denies each device by itself. Once a whole major number is denied, the kernel cannot allow one of its minors
     * again.
     */
    @Override
    public void deny(List<Gpu> gpus) {
        Path directory = devices.orElseThrow(() ->
                Refusal.ofNode("the devices cgroup controller is not mounted: mount it, or set gpus.source = none"));
        KernelFiles.makeDirectory(directory.resolve("..").normalize());
        KernelFiles.makeDirectory(directory);
        gpus.forEach(gpu ->
                KernelFiles.write(directory.resolve("devices.deny"), "c " + gpu.major() + ":" + gpu.minor() + " rwm"));
    }

    private CgroupPaths toJoin() {
        return foreign.has(Controller.DEVICES) ? joined : withDevices(joined);
    }

    private CgroupPaths withDevices(CgroupPaths paths) {
        return devices.filter(KernelFiles::mayExist)
                .map(directory -> paths.overlaidWith(new CgroupPaths(Map.of(Controller.DEVICES, directory))))
                .orElse(paths);
    }

    /**
     * Ignores the cpuset, because the kernel itself moves processes out of a cpuset that has lost its CPUs. Ignores the
     * scheduler's hierarchies too, because a login never enters the scheduler's cgroups.
     */
    @Override
    public boolean counts(CgroupPaths places) {
        boolean inStep =
                places.find(Controller.FREEZER).filter(steps()::contains).isPresent();
        return inStep
                || Stream.of(Controller.MEMORY, Controller.CPUACCT, Controller.PIDS)
                        .filter(joined::has)
                        .allMatch(controller -> places.find(controller)
                                .map(place -> place.startsWith(own.of(controller)))
                                .orElse(true));
    }

    @Override
    public void join(Pid pid) {
        CgroupDirectories.join(toJoin().distinct(), pid);
    }

    /**
     * Leaves out the cpuset and devices hierarchies: it is too late to bind a running process, or to deny it a device.
     */
    @Override
    public Span adopt() {
        // Join the pids hierarchy last, so that a child forked during the move still shows as outside the job.
        List<Path> places = Lists.reverse(
                joined.only(controller -> controller != Controller.CPUSET).distinct());
        Supplier<Set<Pid>> outside = () -> Sets.difference(
                CgroupDirectories.members(steps(), "cgroup.procs"),
                CgroupDirectories.members(KernelFiles.tree(own.of(Controller.PIDS)), "cgroup.procs"));
        List<Span> uncounted = new ArrayList<>();
        int moved = -1;
        for (int left = ADOPTION_ROUNDS; left > 0 && uncounted.size() > moved; left--) {
            moved = uncounted.size();
            CgroupDirectories.forEachMember(outside, process -> {
                uncounted.add(foreign.has(Controller.CPUACCT) ? Span.ZERO : ProcessTable.cpuTime(process.pid()));
                CgroupDirectories.join(places, process.pid());
            });
        }
        return uncounted.stream().reduce(Span.ZERO, Span::plus);
    }

    @Override
    public SpawnTarget spawnTarget() {
        return new SpawnTarget(
                joined.find(Controller.UNIFIED).orElse(null),
                toJoin().only(controller -> controller != Controller.UNIFIED).distinct().stream()
                        .map(directory -> directory.resolve("tasks"))
                        .toList(),
                own.of(Controller.PIDS));
    }

    @Override
    public boolean holds(CgroupPaths places) {
        return places.directories()
                .entrySet()
                .containsAll(toJoin().directories().entrySet());
    }

    @Override
    public boolean evict(Predicate<Pid> wanted) {
        boolean empty = true;
        // Leave the hierarchies in reverse order, so that a child forked during the move is still listed as the job's.
        for (Path directory : Lists.reverse(withDevices(own).distinct())) {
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

    private List<Path> membership() {
        return Stream.concat(KernelFiles.tree(own.of(Controller.PIDS)).stream(), steps().stream())
                .toList();
    }

    /**
     * Slurm's freezer cgroups for the job's steps, which hold only tasks. In other hierarchies slurmstepd is among the
     * tasks. The step extern runs none of the job's tasks, and is left out.
     */
    private List<Path> steps() {
        return foreign.find(Controller.FREEZER).stream()
                .flatMap(job -> KernelFiles.subdirectories(job).stream())
                .filter(step -> step.toFile().getName().startsWith("step_") && !step.endsWith("step_extern"))
                .toList();
    }

    @Override
    public void killAll() {
        boolean killed = joined.has(Controller.UNIFIED)
                && KernelFiles.tryWrite(joined.of(Controller.UNIFIED).resolve("cgroup.kill"), 1);
        Path freezer = own.of(Controller.FREEZER);
        try {
            if (!killed) {
                // Freeze the job first, so that it can neither fork nor react to the death of its first processes.
                KernelFiles.tryWrite(freezer.resolve("freezer.state"), "FROZEN");
            }
            signal(Signal.KILL);
        } finally {
            // A frozen task does not die, so thaw every cgroup of the job, whoever froze it.
            KernelFiles.tree(freezer).forEach(each -> KernelFiles.tryWrite(each.resolve("freezer.state"), "THAWED"));
        }
    }

    @Override
    public boolean remove() {
        return CgroupDirectories.remove(withDevices(own).distinct());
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
