package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.allocation.Allocator;
import org.cgwarden.allocation.Machine;
import org.cgwarden.allocation.SlotKind;
import org.cgwarden.allocation.Topology;
import org.cgwarden.allocation.WhenFull;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.OomReports;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.model.usage.Sighting;
import org.cgwarden.observe.JoinedProcesses;
import org.cgwarden.supervisor.Kernel;
import org.jspecify.annotations.Nullable;

/** A node of four CPUs. It outlives agents, and forgets what each had open. */
final class ModelKernel implements Kernel {
    static final CpuSet CPUS = CpuSet.parse("0-3");

    static final List<Gpu> GPUS = IntStream.range(0, 2)
            .mapToObj(index -> new Gpu(index, "gpu" + index, 195, index, null, "", CPUS))
            .toList();

    private static final Topology TOPOLOGY = new Topology(
            CPUS.stream().mapToObj(cpu -> new Topology.Cpu(cpu, cpu, 0, 0, 0)).toList(), CpuSet.of(0), Map.of());
    private static final Machine MACHINE = new Machine(
            TOPOLOGY,
            CPUS,
            CpuSet.of(0),
            new Allocator(TOPOLOGY, CpuSet.EMPTY, SlotKind.THREAD, WhenFull.SHARE),
            false);

    final Map<JobKey, ModelCgroup> cgroups = new LinkedHashMap<>();
    final double corruptReadings;
    private final World world;
    private final Map<Pid, ModelProcess> processes = new LinkedHashMap<>();
    private final Set<Object> open = new HashSet<>();
    private final boolean hasAlarms;
    private final boolean hasCpusets;
    private final double scarcity;
    private final int logStyle;
    private int boots;
    private long spawned;
    /** Makes the next step throw, as a bug would. */
    boolean stepFails;

    boolean poolRanOut;
    final List<Span> poolShortages = new ArrayList<>();
    private @Nullable Span hostAt;
    Span logOpenedAt = Span.ZERO;
    Consumer<OomReports.Hint> onOomKill = hint -> {};

    ModelKernel(World world) {
        this.world = world;
        hasAlarms = world.chance(0.7);
        logStyle = world.dice.nextInt(3);
        corruptReadings = world.rate(0.03);
        scarcity = world.chance(0.1) ? 0.5 : 0;
        hasCpusets = world.chance(0.9);
    }

    @Override
    public boolean confinesCpus() {
        if (stepFails) {
            stepFails = false;
            world.trouble(Span.seconds(1));
            throw new SystemError("a step fails", SystemError.EIO);
        }
        return hasCpusets;
    }

    /** Ids are used again, as soon as they are free. */
    ModelProcess spawn() {
        Pid pid = IntStream.iterate(100, id -> id + 1)
                .mapToObj(Pid::new)
                .filter(id -> find(id) == null)
                .findFirst()
                .orElseThrow();
        ModelProcess process = new ModelProcess(world, new ProcessIdentity(pid, ++spawned));
        processes.put(pid, process);
        return process;
    }

    @Nullable
    ModelProcess find(Pid pid) {
        ModelProcess process = processes.get(pid);
        return process != null && process.alive ? process : null;
    }

    /** The host's or the pool's memory runs out, and the kernel picks some job's process. */
    void runOut(Reason whose) {
        List<ModelProcess> candidates = cgroups.values().stream()
                .flatMap(cgroup -> cgroup.members.stream())
                .toList();
        if (candidates.isEmpty()) {
            return;
        }
        if (whose == Reason.POOL_OUT_OF_MEMORY) {
            poolRanOut = true;
            poolShortages.add(world.now());
            Span delivery = world.millis(0, 1);
            cgroups.values().forEach(cgroup -> cgroup.listeners.forEach(listener -> listener.hearPool(delivery)));
        } else {
            hostAt = world.now();
        }
        ModelProcess victim = world.oneOf(candidates);
        Objects.requireNonNull(victim.cgroup).runOut(whose, victim);
    }

    void forgetAgent() {
        stepFails = false;
        open.clear();
        cgroups.values().forEach(cgroup -> cgroup.listeners.clear());
        watched().forEach(cgroup -> cgroup.stepWatch = null);
        onOomKill = hint -> {};
    }

    void reboot() {
        boots++;
        poolRanOut = false;
        processes.values().forEach(process -> process.onExit.clear());
        processes.values().forEach(process -> process.exit(ModelProcess.SIGKILL));
        cgroups.values().forEach(cgroup -> {
            cgroup.exists = false;
            cgroup.nested.clear();
        });
        watched().forEach(cgroup -> cgroup.steps.clear());
    }

    private Stream<WatchedCgroup> watched() {
        return cgroups.values().stream().filter(WatchedCgroup.class::isInstance).map(WatchedCgroup.class::cast);
    }

    boolean hasOpenDescriptors() {
        return !open.isEmpty()
                || watched().anyMatch(cgroup -> cgroup.stepWatch != null)
                || cgroups.values().stream().anyMatch(cgroup -> !cgroup.listeners.isEmpty());
    }

    @Override
    public String bootId() {
        return "boot " + boots;
    }

    @Override
    public Machine machine() {
        return MACHINE;
    }

    @Override
    public List<Gpu> gpus() {
        return GPUS;
    }

    @Override
    public Map<String, GpuReading> readGpus(Gpus held) {
        world.mayDieOrStall();
        return world.faulty(0.3)
                ? Map.of()
                : Map.of("gpu0", new GpuReading(0, null, null, 0.5, Size.ZERO, Size.ZERO, 0.5));
    }

    @Override
    public boolean hasLost(JobCgroup cgroup, JoinedProcesses joined) {
        world.call();
        return joined.processes().stream().anyMatch(identity -> {
            ModelProcess process = find(identity.pid());
            return process != null && process.identity.equals(identity) && !cgroup.equals(process.cgroup);
        });
    }

    @Override
    public CpuSet onlineCpus() {
        world.call();
        return CPUS;
    }

    @Override
    public ModelCgroup cgroupOf(CgroupName name, CgroupPaths foreign) {
        ModelCgroup cgroup = cgroups.get(name.key());
        if (cgroup instanceof WatchedCgroup watched) {
            if (watched.justFound) {
                return watched.asFound(this);
            }
            watched.located = !foreign.directories().isEmpty();
        }
        return cgroup;
    }

    @Override
    public Set<CgroupName> existing() {
        world.list();
        return cgroups.values().stream()
                .filter(cgroup -> cgroup.exists)
                .map(cgroup -> cgroup.name)
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    @Override
    public void remakeSubtree() {
        world.call();
    }

    @Override
    public OomWatch watchOom(JobCgroup cgroup, Runnable handler) {
        return ((ModelCgroup) cgroup).listen(handler);
    }

    /** The log names the job's victim, or as in a burst names no cgroup, or cannot be read. */
    @Override
    public OomTestimony testimony(CgroupName name, CgroupPaths foreign, Span since) {
        // An agent reads only what is logged after it has started.
        Span from = Comparators.max(since, logOpenedAt);
        Function<ModelCgroup, Stream<Sighting>> victims =
                cgroup -> cgroup.victims.stream().filter(victim -> !from.exceeds(victim.at()));
        return switch (logStyle) {
            case 0 ->
                new OomTestimony(victims.apply(cgroups.get(name.key())).limit(1).toList(), List.of());
            case 1 ->
                new OomTestimony(
                        List.of(), cgroups.values().stream().flatMap(victims).toList());
            default -> OomTestimony.NONE;
        };
    }

    boolean hasLog() {
        return logStyle < 2;
    }

    @Override
    public @Nullable Span hostRanOutAt() {
        return hasLog() && hostAt != null && !logOpenedAt.exceeds(hostAt) ? hostAt : null;
    }

    @Override
    public Alarm openAlarm(JobCgroup cgroup, CpuSet cpus, Runnable handler) {
        world.call();
        if (!hasAlarms) {
            throw new SystemError("no perf events", SystemError.EACCES);
        }
        ModelAlarm alarm = new ModelAlarm((ModelCgroup) cgroup, handler);
        open.add(alarm);
        return new Alarm(alarm::ringAfter, () -> open.remove(alarm));
    }

    /** Rings once the job has run for its period, and is silent while the job sleeps. */
    private final class ModelAlarm {
        private final ModelCgroup cgroup;
        private final Runnable handler;
        private @Nullable Object setting;

        ModelAlarm(ModelCgroup cgroup, Runnable handler) {
            this.cgroup = cgroup;
            this.handler = handler;
        }

        void ringAfter(Span period) {
            Object thisSetting = new Object();
            setting = thisSetting;
            await(thisSetting, cgroup.used().plus(period));
        }

        private void await(Object thisSetting, Span used) {
            if (!open.contains(this) || !thisSetting.equals(setting)) {
                return;
            }
            if (cgroup.busyCpus() == 0) {
                cgroup.onBurn = () -> await(thisSetting, used);
            } else if (used.exceeds(cgroup.used())) {
                world.after(
                        used.minus(cgroup.used()).dividedBy(cgroup.busyCpus()).plus(new Span(1)),
                        () -> await(thisSetting, used));
            } else {
                world.inAgent(Span.ZERO, handler);
            }
        }
    }

    @Override
    public Runnable watchExit(ProcessIdentity identity, Runnable handler) {
        Object watch = new Object();
        open.add(watch);
        Runnable notify = () -> world.inAgent(world.millis(0, 1), () -> {
            if (open.contains(watch)) {
                handler.run();
            }
        });
        ModelProcess process = find(identity.pid());
        if (process != null && process.identity.equals(identity)) {
            process.onExit.add(notify);
        } else {
            notify.run();
        }
        return () -> open.remove(watch);
    }

    @Override
    public boolean isShortOfDescriptors() {
        boolean scarce = world.faulty(scarcity);
        if (scarce) {
            world.trouble(Span.ZERO);
        }
        return scarce;
    }

    @Override
    public boolean isRunning(ProcessIdentity identity) {
        world.call();
        ModelProcess process = find(identity.pid());
        return process != null && process.identity.equals(identity);
    }

    @Override
    public Owner ownerOf(JobCgroup cgroup) {
        world.call();
        return new Owner(Trial.OWNER, "ada");
    }
}
