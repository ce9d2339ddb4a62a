package org.cgwarden.lifecycle;

import java.util.Objects;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Gpus;
import org.cgwarden.model.KernelLimits;
import org.cgwarden.model.Limit;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.Size;
import org.cgwarden.model.Source;
import org.cgwarden.model.Span;
import org.cgwarden.model.Warning;
import org.jspecify.annotations.Nullable;

/** How a running job's CPUs, limits and cgroups change: by a join, an update, the allocator, or from outside. */
final class Changes {

    private Changes() {}

    static void take(Draft job, Event event) {
        if (event instanceof Event.Joined) {
            job.changes--;
            job.marks.remove(Mark.UNSEEN);
            job.pace = job.pace.active(job.now);
            if (job.state == Job.State.DRAINING) {
                job.want(Task.EMPTY);
            }
        } else if (event instanceof Event.Updated updated) {
            job.changes--;
            job.marks.remove(Mark.UPDATING);
            if (updated.limits() != null && job.isRunning()) {
                commit(job, updated.limits());
            }
        } else if (event instanceof Event.Rebind rebind && job.isRunning() && !job.foreign.has(Controller.CPUSET)) {
            if (rebind.cpus() != null) {
                bind(job, rebind.cpus());
            }
            if (rebind.gather()) {
                job.marks.add(Mark.SCATTERED);
            }
        }
    }

    static void place(Draft job, Event.Join join) {
        if (join.foreign().directories().isEmpty() && job.foreign.has(Controller.PIDS)) {
            throw Refusal.ofRequest(
                    job.before + " lives in its scheduler's cgroups: start the process through the scheduler");
        }
        boolean remade = !job.cpuBefore.equals(job.before.cpuBefore());
        if (!join.foreign().directories().isEmpty()
                && (remade || !join.foreign().equals(job.foreign))) {
            job.foreign = join.foreign();
            job.effects.add(new Effect.WatchScheduler());
            job.save();
        }
        if (job.cpus != null && join.affinity() != null && !job.foreign.has(Controller.CPUSET)) {
            follow(job, job.cpus, join.affinity());
        }
        takeWishes(job, join.wishes());
        job.changes++;
    }

    private static void takeWishes(Draft job, Wishes wishes) {
        if (wishes.onOom() != null && !job.conduct.wishing(wishes.onOom()).equals(job.conduct)) {
            job.conduct = job.conduct.wishing(wishes.onOom());
            job.save();
        }
        if (wishes.warning() != null) {
            job.warn(wishes.warning());
        }
        int held = Math.max(job.before.facts().slots(), job.cpus == null ? 0 : job.cpus.size());
        if (wishes.threads() != null
                && wishes.threads() > held
                && job.warnings.stream().noneMatch(warning -> warning.kind() == Warning.Kind.TOO_MANY_THREADS)) {
            job.warn(Warning.tooManyThreads(wishes.threads(), held));
        }
    }

    /** The job never gets more CPUs than slots by this. */
    private static void follow(Draft job, CpuSet held, CpuSet affinity) {
        CpuSet wanted = job.is(Mark.CPUS_CHOSEN) ? held.union(affinity) : affinity;
        if (wanted.size() <= Math.max(held.size(), job.before.facts().slots())
                && job.seen.node().usable().containsAll(wanted)) {
            if (job.marks.add(Mark.CPUS_CHOSEN)) {
                job.save();
            }
            if (!wanted.equals(held)) {
                bind(job, wanted);
            }
        }
    }

    private static void bind(Draft job, CpuSet cpus) {
        if (job.cpus != null && !cpus.equals(job.cpus)) {
            job.log(" moves from CPUs {} to {}", job.cpus, cpus);
            job.cpus = cpus;
            job.save();
        }
        job.strayCpus = null;
        job.want(Task.BIND);
    }

    static void checkUpdate(Draft job, LimitValues change) {
        refuseIfPassed(change.cpuTimeFor(job.before.facts().slots()), job.meter.used(), "CPU time");
        refuseIfPassed(change.cpuTimeSoft(), job.meter.used(), "CPU time");
        refuseIfPassed(
                change.wallTime(),
                job.now.minus(job.before.startedAt()).minus(job.suspension.total(job.now)),
                "wall time");
        if (((change.memory() != null || change.swap() != null) && job.foreign.has(Controller.MEMORY))
                || (change.pids() != null && job.foreign.has(Controller.PIDS))) {
            throw Refusal.ofRequest(
                    job.before + " lives in its scheduler's cgroups, which hold that limit: change it there");
        }
        job.marks.add(Mark.UPDATING);
        job.changes++;
    }

    private static void refuseIfPassed(@Nullable Span limit, Span used, String what) {
        if (limit != null && !limit.exceeds(used)) {
            throw Refusal.ofRequest("the job has already used " + used + " of " + what + ", so a limit of " + limit
                    + " would end it: give more, or use kill");
        }
    }

    private static void commit(Draft job, Limits limits) {
        job.limits = limits;
        job.marks.removeIf(mark -> mark == Mark.SALVAGED
                || (mark == Mark.SOFT_LIMIT_SENT && limits.cpuTimeSoft().value().exceeds(job.meter.used())));
        job.log(
                " now has memory {}, CPU time {}, wall time {} and pids {}",
                limits.memory().value(),
                limits.cpuTime().value(),
                limits.wallTime().value(),
                limits.pids().value());
        job.save();
    }

    /** Makes the record show the limits that are really in force. */
    static void takeLimitsInForce(Draft job, KernelLimits kernel, Event event) {
        if (event instanceof Event.Watched) {
            takeSchedulersLimits(job, kernel);
        }
        // The kernel may be ahead of the job's own limits, or behind its CPUs.
        if (job.is(Mark.UPDATING) || job.before.isAudited()) {
            return;
        }
        Size memory = kernel.memory();
        if (memory != null && !memory.equals(job.limits.memory().value())) {
            Source source = changed(
                    job,
                    Controller.MEMORY,
                    Warning.memoryChanged(job.limits.memory().value(), memory));
            job.limits = job.limits.withMemory(new Limit<>(memory, source, false), null);
        }
        Count pids = kernel.pids();
        if (pids != null && !pids.equals(job.limits.pids().value())) {
            Source source = changed(
                    job, Controller.PIDS, Warning.pidsChanged(job.limits.pids().value(), pids));
            job.limits = job.limits.withPids(new Limit<>(pids, source, false));
        }
        if (job.cpus != null && kernel.cpus() != null && !job.agenda.has(Task.BIND)) {
            takeCpus(job, job.cpus, kernel.cpus(), event instanceof Event.Adopted);
        }
    }

    private static void takeCpus(Draft job, CpuSet own, CpuSet inForce, boolean adopted) {
        if (inForce.equals(own) || inForce.equals(job.strayCpus)) {
            return;
        }
        if (job.foreign.has(Controller.CPUSET)) {
            job.cpus = inForce;
        } else {
            // An earlier agent may have died half-way through a move, which the next one finishes.
            if (!adopted && job.seen.node().online().containsAll(own)) {
                changed(job, Controller.CPUSET, Warning.cpusChanged(own, inForce));
            }
            job.strayCpus = inForce;
        }
        job.meter = job.meter.widened(job.reach().size());
    }

    private static void takeSchedulersLimits(Draft job, KernelLimits kernel) {
        if (job.foreign.has(Controller.DEVICES)) {
            job.usage = job.usage.with(new Gpus(job.usage.gpus().held(), false));
        }
        if (job.foreign.has(Controller.CPUSET)) {
            job.cpus = kernel.cpus();
            job.marks.add(Mark.CPUS_CHOSEN);
            job.meter = job.meter.widened(job.reach().size());
        }
        if (job.foreign.has(Controller.MEMORY)) {
            if (isLsfs(job)
                    && job.limits.memory().isSet()
                    && Objects.requireNonNullElse(kernel.memory(), Size.UNLIMITED)
                            .isUnlimited()) {
                job.warn(Warning.memoryLimitNotHeld(job.limits.memory().value()));
            }
            // Enforcement would keep to the scheduler's limit, so that is also the one to audit against.
            if (job.before.isAudited() || kernel.memory() == null) {
                Size memory = Objects.requireNonNullElse(kernel.memory(), Size.UNLIMITED);
                job.limits = job.limits.withMemory(new Limit<>(memory, schedulersCgroup(job), false), null);
            }
            job.limits = job.limits.withSwap(new Limit<>(
                    Objects.requireNonNullElse(kernel.swap(), Size.UNLIMITED), schedulersCgroup(job), false));
        }
        if (!job.before.isAudited() && job.foreign.has(Controller.PIDS) && kernel.pids() == null) {
            job.limits = job.limits.withPids(new Limit<>(Count.UNLIMITED, schedulersCgroup(job), false));
        }
        job.save();
    }

    private static boolean isLsfs(Draft job) {
        Origin origin = job.before.facts().origin();
        return origin != null && origin.scheduler() == Scheduler.LSF;
    }

    private static Source schedulersCgroup(Draft job) {
        return Source.cgroupOf(isLsfs(job) ? Scheduler.LSF : Scheduler.SLURM);
    }

    /** Returns the source of a limit that this agent did not set. */
    private static Source changed(Draft job, Controller controller, Warning warning) {
        if (job.foreign.has(controller)) {
            return schedulersCgroup(job);
        }
        if (job.is(Mark.SALVAGED)) {
            return Source.OWN_CGROUP;
        }
        job.warn(warning);
        return Source.OUTSIDE;
    }
}
