package org.cgwarden.supervisor;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.cgwarden.allocation.Allocator;
import org.cgwarden.allocation.Holding;
import org.cgwarden.allocation.Topology;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.HostEvents;
import org.cgwarden.linux.TopologyReader;
import org.cgwarden.model.Controller;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives jobs their CPUs, and moves them when CPUs come free, go offline or return. */
@Singleton
final class Binder {
    private static final Logger LOG = LoggerFactory.getLogger(Binder.class);

    /** On cgroup v1 the kernel moves processes out of an emptied cpuset a little after it tells of the CPU. */
    private static final Span HOTPLUG_SETTLES = Span.millis(300);

    private record Machine(
            Topology topology, CpuSet online, CpuSet memoryNodes, Allocator allocator, boolean bindsNodes) {}

    private final EventLoop loop;
    private final JobTable table;
    private final CgroupBackend backend;
    private final Journal journal;
    private final Provider<Settings> settings;
    private final Executor lane;
    private volatile @Nullable Machine machine;

    /** The CPUs of every job that has not ended, so that a start on a crowded node need not visit each job. */
    private final Multiset<CpuSet> held = HashMultiset.create();

    @Inject
    Binder(
            EventLoop loop,
            JobTable table,
            CgroupBackend backend,
            Journal journal,
            Provider<Settings> settings,
            Workers workers) {
        this.loop = loop;
        this.table = table;
        this.backend = backend;
        this.journal = journal;
        this.settings = settings;
        lane = workers.newCgroupLane();
    }

    /** Blocks. */
    synchronized void survey(Settings with) {
        Topology host = new TopologyReader(Path.of("/sys")).read();
        Topology topology = host.restrictedTo(backend.refreshCpus());
        Settings.Cores cores = with.cores();
        if (cores.reserved().containsAll(topology.cpus())) {
            throw Refusal.ofNode(
                    "cores.reserved leaves none of this node's CPUs (" + topology.cpus() + ") for jobs: reserve fewer");
        }
        Allocator allocator = new Allocator(topology, cores.reserved(), cores.slot(), cores.whenFull());
        machine = new Machine(
                topology,
                host.cpus(),
                backend.memoryNodes(),
                allocator,
                with.memory().bindNodes());
    }

    private Machine machine() {
        return Objects.requireNonNull(machine);
    }

    CpuSet usable() {
        return machine().allocator().usable();
    }

    /** The CPUs on which the job's processes may be running. */
    CpuSet reach(Job job) {
        return job.cpus == null || job.cpus.isEmpty() ? machine().online() : job.cpus;
    }

    /** Null where jobs are not bound. */
    @Nullable
    CpuSet place(int slots, @Nullable CpuSet chosen) {
        Allocator allocator = machine().allocator();
        if (chosen != null) {
            return allocator.accept(chosen, held);
        }
        if (settings.get().cores().source() == Settings.Cores.Source.NONE) {
            allocator.checkSlots(slots);
            return null;
        }
        return allocator.place(slots, held);
    }

    /** Notes that the job has these CPUs. It writes nothing to the kernel. */
    void assign(Job job, @Nullable CpuSet cpus) {
        if (job.stage != Job.Stage.ENDED) {
            held.remove(job.cpus);
            if (cpus != null) {
                held.add(cpus);
            }
        }
        job.cpus = cpus;
    }

    /** Call it once, as the job ends or fails to start. Its record keeps its CPUs. */
    void release(Job job) {
        held.remove(job.cpus);
        useFreeCpus();
    }

    void useFreeCpus() {
        if (machine().allocator().hasRoom(held)) {
            rebalance();
        }
    }

    /** The usable CPUs that no job holds. */
    CpuSet free() {
        return held.elementSet().stream().reduce(usable(), CpuSet::minus);
    }

    CpuSet memoryNodesFor(CpuSet cpus) {
        Machine now = machine();
        CpuSet near = now.bindsNodes() ? now.topology().memoryNodesOf(cpus).intersect(now.memoryNodes()) : CpuSet.EMPTY;
        return near.isEmpty() ? now.memoryNodes() : near;
    }

    private List<Holding> holdings() {
        List<Holding> holdings = new ArrayList<>();
        for (Job job : table.all()) {
            if (job.cpus != null && job.stage != Job.Stage.ENDED) {
                holdings.add(new Holding(
                        job.facts.key(), job.facts.slots(), job.cpus, job.cpusChosen || job.stage == Job.Stage.ENDING));
            }
        }
        return holdings;
    }

    /** Returns the jobs that moved. */
    List<Job> rebalance() {
        List<Job> moved = new ArrayList<>();
        machine()
                .allocator()
                .rebalance(holdings())
                .forEach((key, cpus) -> table.find(key)
                        .filter(job -> job.isRunning() && !job.cgroup.isForeign(Controller.CPUSET))
                        .ifPresent(job -> {
                            LOG.info("{} moves from CPUs {} to {}", job, job.cpus, cpus);
                            move(job, cpus);
                            moved.add(job);
                        }));
        return moved;
    }

    void move(Job job, CpuSet cpus) {
        assign(job, cpus);
        journal.saveSoon(job);
        apply(job, false);
    }

    /** Writes the job's CPUs to the kernel. {@code gather} brings back processes that the kernel moved out. */
    void apply(Job job, boolean gather) {
        CpuSet cpus = job.cpus;
        JobCgroup cgroup = job.cgroup;
        if (cpus == null || !job.isRunning() || cgroup.isForeign(Controller.CPUSET)) {
            return;
        }
        CpuSet nodes = memoryNodesFor(cpus);
        job.changes++;
        job.gauge.setCpus(cpus.size());
        loop.after(
                CompletableFuture.runAsync(
                        () -> {
                            cgroup.bind(cpus, nodes);
                            if (gather) {
                                CgroupDirectories.forEachMember(
                                        cgroup::processes, process -> cgroup.join(process.pid()));
                            }
                        },
                        job.cgroupLane),
                (done, failure) -> {
                    job.changes--;
                    if (failure != null && job.isRunning()) {
                        LOG.warn("{}: {}", job, Failures.causeOf(failure).getMessage());
                    }
                    if (job.guard != null) {
                        job.guard.cpusChanged();
                    }
                });
    }

    void followHotplug() {
        HostEvents.onCpuHotplug(
                loop,
                () -> loop.after(CompletableFuture.runAsync(() -> survey(settings.get()), lane), (done, failure) -> {
                    if (failure != null) {
                        LOG.warn(
                                "a CPU came or went: {}",
                                Failures.causeOf(failure).getMessage());
                    }
                    repair();
                }));
    }

    /** Puts every job back on its CPUs, or on others where those are gone. */
    void repair() {
        Set<Job> displaced = new HashSet<>(rebalance());
        for (Job job : table.all()) {
            if (job.isRunning()
                    && job.cpus != null
                    && !job.cpus.equals(job.cgroup.inForce().cpus())) {
                displaced.add(job);
            } else if (job.cpus == null && job.guard != null) {
                job.guard.cpusChanged();
            }
        }
        displaced.forEach(job -> apply(job, true));
        if (!displaced.isEmpty()) {
            loop.timer(() -> displaced.forEach(job -> apply(job, true))).setIn(HOTPLUG_SETTLES);
        }
    }

    boolean isOnline(CpuSet cpus) {
        return Host.onlineCpus().containsAll(cpus);
    }
}
