package org.cgwarden.supervisor;

import java.util.Optional;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.PinnedProcess;
import org.cgwarden.linux.ProcessIdentity;
import org.cgwarden.model.Controller;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches over one running job: its limits, its launcher, and whether its cgroups are still as they were made. */
final class Guard {
    private static final Logger LOG = LoggerFactory.getLogger(Guard.class);
    private static final Span REPORT_WAIT = Span.millis(50);
    private static final int MOST_REPORT_WAITS = 16;
    private static final Span LAUNCHER_CHECK_WITHOUT_PIDFD = Span.seconds(2);
    private static final String OUTSIDE = "a change from outside cgwarden";

    final CpuGuard cpu;
    final MemoryGuard memory;

    private final Job job;
    private final Guards tools;
    private final Sampler sampler;
    private final EventLoop.Timer wall;
    private Runnable forgetLauncher = () -> {};
    private @Nullable CpuSet strayCpus;
    private int reportWaits;

    Guard(Job job, Guards tools) {
        this.job = job;
        this.tools = tools;
        cpu = new CpuGuard(job, this, tools);
        memory = new MemoryGuard(job, this, tools);
        sampler = new Sampler(job, this, tools);
        wall = tools.loop.timer(this::checkWall);
    }

    void start() {
        job.gauge.setCpus(reach().size());
        sampler.restart();
        limitsChanged();
        job.commands.values().stream()
                .filter(command -> command.ownsJob() && job.isRunning())
                .findAny()
                .ifPresent(command -> watchLauncher(command.launcher()));
    }

    void limitsChanged() {
        memory.limitChanged();
        cpu.check();
        checkWall();
    }

    void cpusChanged() {
        strayCpus = null;
        job.gauge.setCpus(reach().size());
        cpu.restart();
    }

    void processJoined() {
        sampler.restart();
        cpu.check();
    }

    CpuSet reach() {
        CpuSet given = tools.binder.reach(job);
        return strayCpus == null ? given : given.union(strayCpus);
    }

    private void checkWall() {
        Span limit = job.limits.wallTime().value();
        if (!job.isRunning() || job.limits.wallLeftToScheduler()) {
            wall.cancel();
        } else if (limit.exceeds(job.age())) {
            wall.setIn(limit.minus(job.age()));
        } else {
            timeLimitReached(Reason.WALL_TIME_LIMIT, wall);
        }
    }

    /** A command that ended by itself, perhaps while no agent ran, is not called killed. */
    void timeLimitReached(Reason reason, EventLoop.Timer again) {
        if (reportWaits < MOST_REPORT_WAITS && job.awaitsReport()) {
            reportWaits++;
            again.setIn(REPORT_WAIT);
        } else if (job.isAudited() || job.isPopulated() || (reason == Reason.WALL_TIME_LIMIT && job.outcome == null)) {
            breach(Verdict.of(reason));
        }
    }

    /** Ends an empty job that has no time left, so that nothing more starts in it. */
    void closeIfSpent() {
        if (job.isRunning() && cpu.isReached()) {
            breach(Verdict.of(Reason.CPU_TIME_LIMIT));
        }
        if (job.isRunning()
                && !job.limits.wallLeftToScheduler()
                && job.age().exceeds(job.limits.wallTime().value())) {
            breach(Verdict.of(Reason.WALL_TIME_LIMIT));
        }
    }

    void breach(Verdict verdict) {
        if (!job.isAudited()) {
            tools.terminator.end(job, verdict);
        } else if (job.exceeded.add(verdict.reason())) {
            LOG.info(
                    "{} would have been killed ({}), but is only audited",
                    job,
                    verdict.reason().word());
            tools.journal.saveSoon(job);
        }
    }

    /** Looks for what no event tells of. */
    void inspect() {
        memory.check();
        noticeLoss();
        if (job.isRunning() && noticeChangedLimits()) {
            cpu.restart();
        }
    }

    void noticeLoss() {
        if (job.isRunning() && !job.cgroup.exists()) {
            tools.terminator.end(job, Verdict.of(Reason.LOST, "its cgroups were removed from outside"));
        }
    }

    /** Makes the record show the limits that are really in force. Returns whether the job's CPUs have changed. */
    boolean noticeChangedLimits() {
        if (job.changes > 0 || job.isAudited()) {
            return false;
        }
        JobCgroup.InForce kernel = job.cgroup.inForce();
        if (kernel.memory() != null
                && !kernel.memory().equals(job.limits.memory().value())) {
            String source = changed(
                    Controller.MEMORY, "memory limit", job.limits.memory().value(), kernel.memory());
            job.limits = job.limits.withMemory(new Limit<>(kernel.memory(), source, false), null);
        }
        if (kernel.pids() != null && !kernel.pids().equals(job.limits.pids().value())) {
            String source =
                    changed(Controller.PIDS, "process limit", job.limits.pids().value(), kernel.pids());
            job.limits = job.limits.withPids(new Limit<>(kernel.pids(), source, false));
        }
        CpuSet cpus = kernel.cpus();
        if (job.cpus == null || cpus == null || cpus.equals(job.cpus) || cpus.equals(strayCpus)) {
            return false;
        }
        if (job.cgroup.isForeign(Controller.CPUSET)) {
            tools.binder.assign(job, cpus);
        } else if (tools.binder.isOnline(job.cpus)) {
            changed(Controller.CPUSET, "set of CPUs", job.cpus, cpus);
        }
        strayCpus = cpus;
        job.gauge.setCpus(reach().size());
        return true;
    }

    /** Returns the source of a limit that cgwarden did not set. */
    private String changed(Controller controller, String what, Object from, Object to) {
        if (job.cgroup.isForeign(controller)) {
            return Placer.SCHEDULERS_CGROUP;
        }
        warn("its " + what + " was changed from outside, from " + from + " to " + to);
        return OUTSIDE;
    }

    void warn(String warning) {
        if (job.warn(warning)) {
            LOG.warn("{}: {}", job, warning);
            tools.journal.saveSoon(job);
        }
    }

    private void watchLauncher(ProcessIdentity launcher) {
        Optional<PinnedProcess> pinned = PinnedProcess.of(launcher.pid());
        Optional<Fd> notice = pinned.flatMap(PinnedProcess::exitNotice);
        if (!launcher.isRunning()) {
            pinned.ifPresent(PinnedProcess::close);
            launcherDied();
        } else if (notice.isPresent()) {
            EventLoop.Watch watch = tools.loop.watch(notice.get(), Fd.READABLE, this::launcherDied);
            forgetLauncher = () -> {
                watch.cancel();
                notice.get().close();
            };
        } else {
            EventLoop.Timer again = tools.loop.timer(() -> watchLauncher(launcher));
            again.setIn(LAUNCHER_CHECK_WITHOUT_PIDFD);
            forgetLauncher = again::cancel;
        }
    }

    private void launcherDied() {
        memory.check();
        tools.terminator.end(job, Verdict.of(Reason.ABANDONED, "its launcher is gone"));
    }

    /** The job has its verdict. The OOM watch stays, for a last count of its kills. */
    void standDown() {
        cpu.stop();
        sampler.stop();
        wall.cancel();
        forgetLauncher.run();
    }
}
