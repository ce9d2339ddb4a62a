package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Controller;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.OomEvidence;
import org.cgwarden.model.Reason;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Signal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;

/** The one place that decides whether a running job ends, and why. What is unknown, late or failed decides nothing. */
final class Verdicts {
    /** A launcher's report is waited for this often. An owner who holds it back gains no more than that. */
    static final int MOST_REPORT_WAITS = 16;

    private Verdicts() {}

    /**
     * The first of: the kernel's word that memory ran out, the loss of the job's cgroups, what the event claims, the
     * death of its launcher, and a time limit. An audited job is only told of the limits that it has passed.
     *
     * @param oomKill why the kernel has just killed one of its processes, if it has
     * @param joining whether a process is about to be moved in
     */
    static @Nullable Verdict rank(Draft job, @Nullable Verdict oomKill, @Nullable Verdict claim, boolean joining) {
        List<Verdict> timeLimits = timeLimits(job, joining);
        if (job.before.isAudited()) {
            timeLimits.forEach(verdict -> noteExceeded(job, verdict.reason()));
            if (holdsTooMuch(job) || (oomKill != null && oomKill.reason() == Reason.MEMORY_LIMIT)) {
                noteExceeded(job, Reason.MEMORY_LIMIT);
            }
        } else if (job.before.onOom() == OnOom.JOB) {
            Verdict memory = ranOutWithNoKillYet(job) ? Verdict.of(Reason.MEMORY_LIMIT) : oomKill;
            if (memory != null) {
                return memory;
            }
        }
        if (job.seen.isRemoved()) {
            return Verdict.of(Reason.LOST, "its cgroups were removed from outside");
        }
        if (claim != null) {
            return claim;
        }
        if (job.commands.values().stream()
                .anyMatch(command -> command.ownsJob() && job.seen.isGone(command.launcher()))) {
            return Verdict.of(Reason.ABANDONED, "its launcher is gone");
        }
        return job.before.isAudited() || timeLimits.isEmpty() ? null : timeLimits.get(0);
    }

    /**
     * The kernel tells of the job's own limit before it picks a victim. In a scheduler's cgroups that victim is waited
     * for: if the job were dying already, the kernel would count no kill for the scheduler to see, or take its daemon.
     */
    private static boolean ranOutWithNoKillYet(Draft job) {
        OomEvidence oom = job.seen.oom();
        return oom != null && oom.ownLimitAt() != null && (oom.kills() == null || !job.foreign.has(Controller.MEMORY));
    }

    /** A limit ends only a job that has a process, or has never had one: any other has finished by itself. */
    private static List<Verdict> timeLimits(Draft job, boolean joining) {
        boolean audited = job.before.isAudited();
        boolean cpu = !job.limits.cpuTime().value().exceeds(audited ? job.meter.used() : job.meter.confirmed());
        boolean wall = !wallDeadline(job).exceeds(job.seen.began()) && Suspensions.allowsWallKill(job);
        if (!cpu && !wall) {
            return List.of();
        }
        boolean reportIsDue = !joining && isReportDue(job);
        boolean occupied = joining || isOccupied(job, reportIsDue);
        List<Verdict> reached = new ArrayList<>();
        if (cpu && (occupied || audited)) {
            reached.add(Verdict.of(Reason.CPU_TIME_LIMIT));
        }
        if (wall && (occupied || hasNeverRun(job))) {
            // What still runs may be only the leftovers of a command that ended in time.
            reached.add(new Verdict(
                    Reason.WALL_TIME_LIMIT, !(occupied && reportIsDue) && !job.inquiry.doubt(), false, null));
        }
        return reached;
    }

    private static boolean isReportDue(Draft job) {
        return CommandRules.awaitsReport(job) || job.before.hasUnnamedChild();
    }

    private static boolean isOccupied(Draft job, boolean reportIsDue) {
        return job.seen.isPopulated() && !(reportIsDue && job.pace.reportWaits() < MOST_REPORT_WAITS);
    }

    private static boolean hasNeverRun(Draft job) {
        return job.seen.isEmpty()
                && job.commands.values().stream().allMatch(command -> command.child() == null)
                && job.outcome == null
                && job.warnings.isEmpty()
                && Span.ZERO.equals(job.seen.cpu())
                && job.foreign.directories().isEmpty();
    }

    static Span wallDeadline(Draft job) {
        return job.limits.wallLeftToScheduler()
                        || job.exceeded.contains(Reason.WALL_TIME_LIMIT)
                        || job.suspension.isOn()
                ? Span.UNLIMITED
                : job.before.startedAt().plus(job.limits.wallTime().value()).plus(job.suspension.total(job.now));
    }

    /** The CPU time at which something is next to be done. */
    static Span cpuThreshold(Draft job) {
        Span hard = job.exceeded.contains(Reason.CPU_TIME_LIMIT)
                ? Span.UNLIMITED
                : job.limits.cpuTime().value();
        return Comparators.min(hard, softLimit(job));
    }

    static boolean isSoftLimitReached(Draft job) {
        return !softLimit(job).exceeds(job.meter.confirmed())
                && job.limits.cpuTime().value().exceeds(job.meter.used());
    }

    private static Span softLimit(Draft job) {
        return job.is(Job.Mark.SOFT_LIMIT_SENT) || job.before.isAudited()
                ? Span.UNLIMITED
                : job.limits.cpuTimeSoft().value();
    }

    /** File cache would have been dropped to make room, so only resident memory counts against the limit. */
    private static boolean holdsTooMuch(Draft job) {
        MemorySample sample =
                job.seen.sample() == null ? null : job.seen.sample().memory();
        return sample != null
                && sample.resident()
                        .exceeds(job.limits
                                .memory()
                                .value()
                                .plus(job.limits.swap().value()));
    }

    private static void noteExceeded(Draft job, Reason reason) {
        if (!job.exceeded.contains(reason)) {
            job.exceeded = ImmutableSet.<Reason>builder()
                    .addAll(job.exceeded)
                    .add(reason)
                    .build();
            job.log(" would have been killed ({}), but is only audited", reason.word());
            job.save();
        }
    }

    /** Why a command ended as it did. {@code likeSchedulersKill} says that a limit on each process may have struck. */
    static Verdict ofCommand(Draft job, CommandExit exit, boolean likeSchedulersKill) {
        if (exit.diedOf(Signal.XCPU) && job.is(Job.Mark.SOFT_LIMIT_SENT)) {
            return Verdict.softCpuLimit();
        }
        // A scheduler's own limit on each process can strike in the same tick.
        boolean spent = !job.before.isAudited() && !job.limits.cpuTime().value().exceeds(job.meter.used());
        if (spent && (likeSchedulersKill || exit.diedOf(Signal.KILL) || exit.diedOf(Signal.XCPU))) {
            return Verdict.of(Reason.CPU_TIME_LIMIT);
        }
        Verdict victim = exit.diedOf(Signal.KILL) ? job.oom.victimAt(Comparators.min(exit.at(), job.now)) : null;
        if (victim != null) {
            return victim;
        }
        // An agent may have died between killing the job and saving why.
        if (exit.diedOf(Signal.KILL)
                && !job.before.isAudited()
                && job.is(Job.Mark.UNSEEN)
                && !wallDeadline(job).exceeds(Comparators.min(exit.at(), job.now))) {
            return Verdict.probably(Reason.WALL_TIME_LIMIT);
        }
        return likeSchedulersKill ? Verdict.probably(Reason.CPU_TIME_LIMIT) : exit.atFaceValue();
    }

    /** Why a job ended whose epilog has come. */
    static Verdict atEpilog(Draft job, SchedulerExit exit) {
        if (job.outcome != null && job.outcome.reason().isKill()) {
            return job.outcome;
        }
        if (exit.byScheduler()) {
            return new Verdict(Reason.ENDED_BY_SCHEDULER, true, false, exit.detail());
        }
        if (job.commands.isEmpty() || exit.exitStatus() != null) {
            return Objects.requireNonNullElse(
                    job.outcome,
                    job.before.hasLostItsState()
                            ? Verdict.of(Reason.ABANDONED, "how its command ended was lost with its state")
                            : Verdict.of(Reason.COMPLETED));
        }
        if (CommandRules.awaitsReport(job) && job.seen.failure() == null) {
            return Verdict.of(Reason.ABANDONED, "its command's end was not reported before its epilog");
        }
        boolean cutShort = job.commands.values().stream().anyMatch(command -> job.seen.runs(command.child()));
        return new Verdict(Reason.ENDED_BY_SCHEDULER, cutShort, false, "before its command had finished");
    }
}
