package org.cgwarden.lifecycle;

import java.util.Objects;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.Idle;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.jspecify.annotations.Nullable;

/** How a running job's CPUs and limits change: by an update, by the allocator, by its scheduler, or from outside. */
final class LimitChanges {
    private LimitChanges() {}

    /** A job that has reached its old limit is not saved by a new one, so the job is judged first. */
    static void checkUpdate(Draft job, Event.Update update) {
        Verdicts.judge(job);
        if (!job.isRunning()) {
            return;
        }
        LimitValues change = update.change();
        refuseIfPassed(change.cpuTimeFor(job.facts.slots()), job.meter.used(), "CPU time");
        refuseIfPassed(change.cpuTimeSoft(), job.meter.used(), "CPU time");
        refuseIfPassed(change.wallTime(), job.activeTime(), "wall time");
        Idle idle = job.idle.toIdle(job.hasGpus());

        refuseIfPassed(change.gpuIdleTime(), Objects.requireNonNullElse(idle.gpus(), Span.ZERO), "GPU idle time");
        if (job.grace != null) {
            throw Refusal.ofRequest(job.before + " has reached a limit and is ending, so its limits cannot be changed");
        }
        if (((change.memory() != null || change.swap() != null) && job.home.schedulerHolds(Controller.MEMORY))
                || (change.pids() != null && job.home.schedulerHolds(Controller.PIDS))) {
            throw Refusal.ofRequest(
                    job.before + " lives in its scheduler's cgroups, which hold that limit: change it there");
        }
        if ((change.cpuTimeFor(1) != null || change.cpuTimeSoft() != null)
                && job.before.hasLostItsState()
                && job.meter.used().nanos() == 0) {
            throw Refusal.ofRequest(
                    job.before
                            + " has lost its state, and its own cgroups count no CPU time, so that limit would not hold: use its scheduler's limits");
        }
        job.marks.add(Mark.UPDATING);
        job.writes++;
    }

    private static void refuseIfPassed(@Nullable Span limit, Span used, String what) {
        if (limit != null && !limit.exceeds(used)) {
            throw Refusal.ofRequest("the job has already used " + used + " of " + what + ", so a limit of " + limit
                    + " would end it: give more, or use kill");
        }
    }

    static void finishUpdate(Draft job, Event.Updated updated) {
        job.writes--;
        job.marks.remove(Mark.UPDATING);
        Limits limits = updated.limits();
        if (limits != null && job.isRunning() && job.grace == null) {
            boolean longer = limits.wallTime()
                            .value()
                            .exceeds(job.limits.wallTime().value())
                    || limits.cpuTime().value().exceeds(job.limits.cpuTime().value());
            job.mark(Mark.OWNERS_SIGNAL_SENT, job.is(Mark.OWNERS_SIGNAL_SENT) && !longer);
            // A new idle limit starts the count again, because the earlier looks may have been too far apart for it.
            job.idle = limits.idleTime().equals(job.limits.idleTime()) ? job.idle : job.idle.restarted(job.now);
            job.limits = limits;
            if (limits.cpuTimeSoft().value().exceeds(job.meter.used())) {
                job.marks.remove(Mark.SOFT_LIMIT_SENT);
            }
            job.log(
                    " now has memory {}, CPU time {}, wall time {} and pids {}",
                    limits.memory().value(),
                    limits.cpuTime().value(),
                    limits.wallTime().value(),
                    limits.pids().value());
        }
    }

    static void rebind(Draft job, Event.Rebind rebind) {
        if (job.isRunning() && !job.home.schedulerHolds(Controller.CPUSET)) {
            if (rebind.cpus() != null) {
                bind(job, rebind.cpus());
            }
            if (rebind.gather()) {
                job.marks.add(Mark.SCATTERED);
            }
        }
    }

    static void bind(Draft job, CpuSet cpus) {
        if (job.cpus != null && !cpus.equals(job.cpus)) {
            job.log(" moves from CPUs {} to {}", job.cpus, cpus);
            job.cpus = cpus;
        }
        job.strayCpus = null;
        job.want(Task.BIND);
    }

    /** Copies the kernel's limits into the job, so that its record shows the limits that are really in force. */
    static void takeInForce(Draft job, KernelLimits kernel) {
        // During an update the kernel may be ahead of the job. An audit sets no limit in the kernel.
        if (job.is(Mark.UPDATING) || job.isAudited()) {
            return;
        }
        Size memory = kernel.memory();
        if (memory != null && !memory.equals(job.memoryLimit())) {
            warnIfNotHeld(job, memory);
            Source source = sourceOfChange(job, Controller.MEMORY, Warning.memoryChanged(job.memoryLimit(), memory));
            job.limits = job.limits.withMemory(new Limit<>(memory, source, false));
        }
        Count pids = kernel.pids();
        if (pids != null && !pids.equals(job.limits.pids().value())) {
            Source source = sourceOfChange(
                    job, Controller.PIDS, Warning.pidsChanged(job.limits.pids().value(), pids));
            job.limits = job.limits.withPids(new Limit<>(pids, source, false));
        }
        if (job.cpus != null && kernel.cpus() != null && !job.agenda.has(Task.BIND)) {
            takeCpus(job, job.cpus, kernel.cpus());
        }
    }

    private static void takeCpus(Draft job, CpuSet own, CpuSet inForce) {
        if (inForce.equals(own) || inForce.equals(job.strayCpus)) {
            return;
        }
        if (job.home.schedulerHolds(Controller.CPUSET)) {
            job.cpus = inForce;
        } else {
            // An earlier agent may have died half-way through a move, which this one will finish.
            if (!job.is(Mark.UNCHECKED) && job.seen.node().online().containsAll(own)) {
                job.warn(Warning.cpusChanged(own, inForce));
            }
            job.strayCpus = inForce;
        }
        job.meter = job.meter.widened(job.reach().size());
    }

    /**
     * Takes the limits from the scheduler's cgroups. The scheduler has written them all by the time a process has
     * joined, so a missing limit is unlimited.
     */
    static void takeSchedulers(Draft job) {
        KernelLimits kernel = job.seen.inForce();
        if (kernel == null || !job.home.isInSchedulers()) {
            return;
        }
        if (job.home.schedulerHolds(Controller.CPUSET)) {
            job.cpus = kernel.cpus();
            job.marks.add(Mark.CPUS_CHOSEN);
        }
        Source source = schedulersCgroup(job);
        if (job.home.schedulerHolds(Controller.MEMORY)) {
            Size memory = Objects.requireNonNullElse(kernel.memory(), Size.UNLIMITED);
            warnIfNotHeld(job, memory);
            // An audit compares the job with the scheduler's limit, because enforcement would use that limit.
            if (job.isAudited() || kernel.memory() == null) {
                job.limits = job.limits.withMemory(new Limit<>(memory, source, false));
            }
            job.limits = job.limits.withSwap(
                    new Limit<>(Objects.requireNonNullElse(kernel.swap(), Size.UNLIMITED), source, false));
        }
        if (!job.isAudited() && job.home.schedulerHolds(Controller.PIDS) && kernel.pids() == null) {
            job.limits = job.limits.withPids(new Limit<>(Count.UNLIMITED, source, false));
        }
    }

    private static void warnIfNotHeld(Draft job, Size inForce) {
        if (schedulerOf(job) == Scheduler.LSF
                && job.home.schedulerHolds(Controller.MEMORY)
                && job.limits.memory().isSet()
                && inForce.isUnlimited()) {
            job.warn(Warning.memoryLimitNotHeld(job.memoryLimit()));
        }
    }

    /**
     * Says who has set a limit that this agent did not set. Warns unless that is the scheduler, or the job has lost its
     * state.
     */
    private static Source sourceOfChange(Draft job, Controller controller, Warning warning) {
        if (job.home.schedulerHolds(controller)) {
            return schedulersCgroup(job);
        }
        Limit<?> old = controller == Controller.MEMORY ? job.limits.memory() : job.limits.pids();
        if (old.source().equals(Source.LOST_STATE)) {
            return Source.OWN_CGROUP;
        }
        job.warn(warning);
        return Source.OUTSIDE;
    }

    private static Source schedulersCgroup(Draft job) {
        return Source.cgroupOf(schedulerOf(job));
    }

    private static Scheduler schedulerOf(Draft job) {
        Origin origin = job.facts.origin();
        return origin == null ? Scheduler.UNKNOWN : origin.scheduler();
    }
}
