package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Optional;
import org.cgwarden.cgroup.BatchCgroup;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.scheduler.Schedulers;
import org.jspecify.annotations.Nullable;

/** Decides whether a process may join a job, and moves it there. Every method blocks. */
@Singleton
public final class ProcessMover {
    private final CgroupBackend backend;
    private final Mounts mounts;
    private final Schedulers schedulers;
    private final Provider<Settings> settings;

    @Inject
    ProcessMover(CgroupBackend backend, Mounts mounts, Schedulers schedulers, Provider<Settings> settings) {
        this.backend = backend;
        this.mounts = mounts;
        this.schedulers = schedulers;
        this.settings = settings;
    }

    /** {@code batchJob} is the scheduler's job whose cgroups hold the process, if there is one. */
    record Arrival(Event.Join join, @Nullable JobId batchJob, boolean inside, Requests.Write move) {}

    /** Refuses a process that the caller may not place, or that is in another job's own cgroups. */
    Arrival examine(
            JobFacts job, PinnedProcess process, Launcher caller, @Nullable Command command, JoinOptions options) {
        Pid pid = process.pid();
        if (pid.equals(ThisProcess.pid()) || pid.value() == 1) {
            throw Refusal.ofRequest("process " + pid + " is the agent or init, which no job may hold: give another");
        }
        if (!caller.uid().isRoot() && !ProcessTable.belongsWhollyTo(pid, job.uid())) {
            throw Refusal.ofRequest("process " + pid + " is not wholly " + job.user() + "'s: only root may attach it");
        }
        CgroupPaths paths = pathsOutsideOtherJobs(pid, job.key());
        BatchCgroup batch = BatchCgroup.around(paths, this::agentsCgroups).orElse(null);
        // A user's own agent cannot enforce limits in a scheduler's cgroups, and the scheduler knows nothing of those
        // limits.
        if (batch != null && UserMode.isOn()) {
            throw Refusal.ofRequest("this is inside a job of " + batch.system()
                    + "'s, where your own agent can limit nothing: ask " + batch.system() + " for the limits");
        }
        if (batch != null && !isOwn(batch, job, caller)) {
            return leftAlone(batch, command);
        }
        CgroupPaths foreign = batch == null
                ? CgroupPaths.NONE
                : backend.cgroupOf(CgroupName.of(job), batch.paths()).foreign();
        Event.Join join =
                new Event.Join(command, foreign, schedulersCpus(job, pid, caller), warningOfAffinity(job, options));
        return new Arrival(join, null, true, (cgroup, now) -> {
            if (!caller.isWaiting()) {
                throw Refusal.ofNode("the caller has stopped waiting");
            }
            if (options.onOom() != null) {
                cgroup.chooseVictims(now.kernelsVictims());
            }

            // Of several threads, only the first is known to be where the process seems to be.
            if (command == null || !cgroup.holds(paths)) {
                move(job, cgroup, process);
            }
            whileItLives(process, () -> shedInheritance(pid, now));
        });
    }

    /** Adds a warning if only an affinity keeps the job on its CPUs. */
    private JoinOptions warningOfAffinity(JobFacts job, JoinOptions options) {
        boolean bound = job.mode() != Mode.AUDIT && settings.get().cores().source() != Settings.Cores.Source.NONE;
        return bound && !backend.confinesCpus()
                ? options.and(new JoinOptions(null, null, Warning.LOOSELY_BOUND))
                : options;
    }

    /**
     * The CPUs to which the scheduler has bound the process, or null if the job is not to follow them. An affinity
     * counts only if root or the scheduler vouches for it, since owners can set their own.
     */
    private @Nullable CpuSet schedulersCpus(JobFacts job, Pid pid, Launcher caller) {
        Origin origin = job.origin();
        Settings.Cores.Source source = settings.get().cores().source();
        boolean follows = origin != null
                && source != Settings.Cores.Source.NONE
                && (source == Settings.Cores.Source.SCHEDULER
                        || origin.context().containsKey(Origin.BOUND))
                && (caller.uid().isRoot() || isSchedulers(pid, job));
        return follows ? ProcessTable.affinity(pid).orElse(null) : null;
    }

    /** Whether the scheduler's cgroups belong to this very job. The agent may count and kill in no others. */
    private static boolean isOwn(BatchCgroup batch, JobFacts job, Launcher caller) {
        Origin origin = job.origin();
        if (origin != null && batch.system().equals(BatchCgroup.LSF)) {
            return origin.scheduler() == Scheduler.LSF && origin.nativeId().equals(batch.batchJob());
        }
        return origin != null
                && origin.scheduler() == Scheduler.SLURM
                && batch.system().equals(BatchCgroup.SLURM)
                && (batch.batchJob() == null
                        ? caller.uid().isRoot()
                        : origin.nativeId().equals(batch.batchJob()));
    }

    /**
     * For a process that stays in another batch job's cgroups. The job hears how the command ends, but does not know
     * its process, so no limit can be blamed for that end.
     */
    private static Arrival leftAlone(BatchCgroup batch, @Nullable Command command) {
        Command outside =
                command == null ? null : new Command(command.id(), command.launcher(), command.ownsJob(), null);
        Warning warning = Warning.leftInCgroupOf(batch.system());
        return new Arrival(
                new Event.Join(outside, CgroupPaths.NONE, null, new JoinOptions(null, null, warning)),
                batch.batchJob(),
                false,
                (cgroup, now) -> {});
    }

    /** Refuses a process that is in a job's own cgroups. */
    public Optional<BatchCgroup> batchCgroupOf(Pid pid) {
        return BatchCgroup.around(pathsOutsideOtherJobs(pid, null), this::agentsCgroups);
    }

    private CgroupPaths agentsCgroups() {
        return mounts.placesOf(ThisProcess.pid());
    }

    /** Refuses a process that is in another job's own cgroups. */
    private CgroupPaths pathsOutsideOtherJobs(Pid pid, @Nullable JobKey job) {
        CgroupPaths paths = mounts.placesOf(pid);
        backend.jobAt(paths).filter(other -> !other.key().equals(job)).ifPresent(other -> {
            throw inAnotherJob(pid, other.id());
        });
        return paths;
    }

    static Refusal inAnotherJob(Pid pid, JobId other) {
        return Refusal.ofRequest("process " + pid + " is already in job " + other
                + ", and no process moves between jobs: start it from outside");
    }

    /** Whether the job's scheduler started the process, and the job itself did not. */
    public boolean isSchedulers(Pid pid, JobFacts job) {
        Origin origin = job.origin();
        return origin != null
                && backend.jobAt(mounts.placesOf(pid)).isEmpty()
                && ProcessTable.rootsProgramAbove(pid, job.uid())
                        .filter(schedulers.of(origin.scheduler())::startsJobs)
                        .isPresent();
    }

    /**
     * For the command of a {@code run} whose launcher is in no batch system's cgroups. Before Linux 6.3, a process that
     * is born in a cpuset keeps its parent's CPUs and memory nodes, and clearing its affinity mends only the CPUs.
     */
    public SpawnTarget spawnTarget(JobRequest request, JobFacts job) {
        return request.origin() != null
                        || request.cpus() != null
                        || settings.get().memory().bindNodes()
                ? SpawnTarget.NONE
                : backend.cgroupOf(CgroupName.of(job), CgroupPaths.NONE).spawnTarget();
    }

    private static void move(JobFacts job, JobCgroup cgroup, PinnedProcess process) {
        Pid pid = process.pid();
        whileItLives(process, () -> cgroup.join(pid));
        // The kernel takes only a number, which may have passed to a stranger while the write waited.
        if (!process.holdsItsId()) {
            if (!ProcessTable.belongsWhollyTo(pid, job.uid())) {
                cgroup.evict(pid::equals);
            }
            throw PinnedProcess.missing(pid);
        }
    }

    private void shedInheritance(Pid pid, Job job) {
        if (job.cpus() != null && !job.is(Job.Mark.CPUS_CHOSEN) && backend.confinesCpus()) {
            ProcessTable.clearAffinity(pid);
        }
        if (!job.isAudited()) {
            ProcessTable.dropOomImmunity(pid);
        }
    }

    /** Puts a failure down to the end of the process, if it has ended. */
    private static void whileItLives(PinnedProcess process, Runnable step) {
        if (!process.holdsItsId()) {
            throw PinnedProcess.missing(process.pid());
        }
        try {
            step.run();
        } catch (SystemError failed) {
            throw process.holdsItsId() ? failed : PinnedProcess.missing(process.pid());
        }
    }
}
