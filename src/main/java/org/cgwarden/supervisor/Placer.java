package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.cgroup.SchedulerCgroups;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.PinnedProcess;
import org.cgwarden.linux.ProcessTable;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.ThisProcess;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRequest;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Uid;
import org.jspecify.annotations.Nullable;

/** Moves a process into a running job, or finds that its scheduler's cgroups already hold it. */
@Singleton
final class Placer {
    static final String SCHEDULERS_CGROUP = "Slurm's cgroup";

    private final Guards tools;
    private final CgroupBackend backend;
    private final Mounts mounts;
    private final Provider<Settings> settings;

    @Inject
    Placer(Guards tools, CgroupBackend backend, Mounts mounts, Provider<Settings> settings) {
        this.tools = tools;
        this.backend = backend;
        this.mounts = mounts;
        this.settings = settings;
    }

    /** What the caller's thread finds out about a process before the job is touched. */
    record Arrival(
            PinnedProcess process,
            CgroupPaths places,
            CgroupPaths foreign,
            @Nullable CpuSet affinity) {}

    /** Blocks. Refuses a process that the caller may not place, or that is in another job. */
    Arrival examine(JobFacts job, PinnedProcess process, Uid caller) {
        Pid pid = process.pid();
        if (pid.equals(ThisProcess.pid()) || pid.value() == 1) {
            throw Refusal.ofRequest("process " + pid + " is the agent or init, which no job may hold: give another");
        }
        if (!caller.isRoot() && !ProcessTable.belongsWhollyTo(pid, job.uid())) {
            throw Refusal.ofRequest("process " + pid + " is not wholly " + job.user() + "'s: only root may attach it");
        }
        CgroupPaths places = mounts.placesOf(pid);
        refuseIfInAnotherJob(job.key(), pid, places);
        Origin origin = job.origin();
        boolean followsScheduler = origin != null && settings.get().cores().source() == Settings.Cores.Source.SCHEDULER;
        return new Arrival(
                process,
                places,
                origin == null ? CgroupPaths.NONE : SchedulerCgroups.of(places, origin),
                followsScheduler ? ProcessTable.affinity(pid).orElse(null) : null);
    }

    void refuseIfInAJob(Pid pid) {
        refuseIfInAnotherJob(null, pid, mounts.placesOf(pid));
    }

    /**
     * For the command of a {@code run}, which is checked afterwards like any other. Before Linux 6.3, a process that is
     * born in a cpuset keeps its parent's CPUs and memory nodes, and clearing its affinity mends only the CPUs.
     */
    SpawnTarget entrances(JobRequest request, JobFacts job) {
        return request.origin() != null
                        || request.cpus() != null
                        || settings.get().memory().bindNodes()
                ? SpawnTarget.NONE
                : backend.cgroupOf(new CgroupName(job.id(), job.key()), CgroupPaths.NONE)
                        .entrances();
    }

    private void refuseIfInAnotherJob(@Nullable JobKey job, Pid pid, CgroupPaths places) {
        backend.jobAt(places).filter(other -> !other.key().equals(job)).ifPresent(other -> {
            throw Refusal.ofRequest("process " + pid + " is already in job " + other.id()
                    + ", and no process moves between jobs: start it from outside");
        });
    }

    /** On the event thread. Completes there too, once the process is in the job. */
    CompletableFuture<Void> place(Job job, Arrival arrival, boolean oneThread) {
        Guard guard = Objects.requireNonNull(job.guard);
        if (!arrival.foreign().directories().isEmpty()) {
            watchScheduler(job, guard, arrival.foreign());
        } else if (job.cgroup.isForeign(Controller.PIDS)) {
            throw Refusal.ofRequest(job + " lives in its scheduler's cgroups: start the process through the scheduler");
        }
        boolean keepsAffinity = job.cpus == null || followAffinity(job, arrival.affinity());
        boolean enforced = !job.isAudited();
        JobCgroup cgroup = job.cgroup;
        JobFacts facts = job.facts;
        Optional<OomWatch> watch = guard.memory.watch();
        // Of several threads, only the first is known to be where the process seems to be.
        boolean inside = oneThread && cgroup.holds(arrival.places());
        job.changes++;
        return CompletableFuture.runAsync(
                        () -> {
                            watch.ifPresent(listening ->
                                    listening.follow(arrival.process().pid()));
                            if (!inside) {
                                move(facts, cgroup, arrival.process());
                            }
                            shedInheritance(arrival.process(), enforced, keepsAffinity);
                        },
                        job.cgroupLane)
                .whenCompleteAsync(
                        (done, failure) -> {
                            job.changes--;
                            job.activeAt = Monotonic.now();
                            if (failure != null) {
                                guard.noticeLoss();
                            } else if (job.isRunning()) {
                                guard.processJoined();
                            }
                        },
                        tools.loop);
    }

    private static void move(JobFacts job, JobCgroup cgroup, PinnedProcess process) {
        Pid pid = process.pid();
        whileItLives(process, () -> cgroup.join(pid));
        // The kernel takes only a number, which may have passed to a stranger while the write waited.
        if (!process.holdsItsId()) {
            if (!ProcessTable.belongsWhollyTo(pid, job.uid())) {
                blamingItsEnd(process, () -> cgroup.evict(pid));
            }
            throw PinnedProcess.missing(pid);
        }
    }

    private static void shedInheritance(PinnedProcess process, boolean enforced, boolean keepsAffinity) {
        whileItLives(process, () -> {
            if (!keepsAffinity) {
                ProcessTable.clearAffinity(process.pid());
            }
            if (enforced) {
                ProcessTable.dropOomImmunity(process.pid());
            }
        });
    }

    private static void whileItLives(PinnedProcess process, Runnable step) {
        if (!process.holdsItsId()) {
            throw PinnedProcess.missing(process.pid());
        }
        blamingItsEnd(process, step);
    }

    /** Puts a failure down to the end of the process, if it has ended. */
    private static void blamingItsEnd(PinnedProcess process, Runnable step) {
        try {
            step.run();
        } catch (SystemError failed) {
            throw process.holdsItsId() ? failed : PinnedProcess.missing(process.pid());
        }
    }

    /** Returns whether the process keeps its affinity. The job never gets more CPUs than slots by this. */
    private boolean followAffinity(Job job, @Nullable CpuSet affinity) {
        CpuSet held = Objects.requireNonNull(job.cpus);
        if (affinity == null || job.cgroup.isForeign(Controller.CPUSET)) {
            return job.cpusChosen;
        }
        CpuSet wanted = job.cpusChosen ? held.union(affinity) : affinity;
        if (wanted.size() > Math.max(held.size(), job.facts.slots())
                || !tools.binder.usable().containsAll(wanted)) {
            return job.cpusChosen;
        }
        job.cpusChosen = true;
        if (!wanted.equals(held)) {
            tools.binder.move(job, wanted);
            tools.binder.rebalance();
        }
        return true;
    }

    private void watchScheduler(Job job, Guard guard, CgroupPaths foreign) {
        JobCgroup cgroup = backend.cgroupOf(new CgroupName(job.facts.id(), job.facts.key()), foreign);
        // Between two steps the scheduler may remove its cgroups and make new ones of the same name.
        boolean counterReplaced = cgroup.isForeign(Controller.CPUACCT)
                && cgroup.cpuTime()
                        .filter(time -> job.gauge.cpuUsed().exceeds(time.plus(job.gauge.cpuBefore())))
                        .isPresent();
        if (foreign.equals(job.cgroup.foreign()) && !counterReplaced) {
            return;
        }
        guard.memory.check();
        if (counterReplaced) {
            job.gauge.counterReplaced();
        }
        job.cgroup = cgroup;
        job.knownOomKills = 0;
        guard.memory.listenTo(guard.memory.subscribe(cgroup), false);
        JobCgroup.InForce kernel = cgroup.inForce();
        if (cgroup.isForeign(Controller.CPUSET)) {
            tools.binder.assign(job, kernel.cpus());
            job.cpusChosen = true;
        }
        // Enforcement would keep to the scheduler's limit, so that is also the one to audit against.
        if (cgroup.isForeign(Controller.MEMORY) && (job.isAudited() || kernel.memory() == null)) {
            Size memory = Objects.requireNonNullElse(kernel.memory(), Size.UNLIMITED);
            job.limits = job.limits.withMemory(new Limit<>(memory, SCHEDULERS_CGROUP, false), null);
        }
        if (cgroup.isForeign(Controller.MEMORY)) {
            job.limits = job.limits.withSwap(new Limit<>(cgroup.swapInForce(), SCHEDULERS_CGROUP, false));
        }
        if (!job.isAudited() && cgroup.isForeign(Controller.PIDS) && kernel.pids() == null) {
            job.limits = job.limits.withPids(new Limit<>(Count.UNLIMITED, SCHEDULERS_CGROUP, false));
        }
        guard.noticeChangedLimits();
        guard.cpusChanged();
        tools.binder.rebalance();
        tools.journal.saveSoon(job);
    }
}
