package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableList;
import java.util.Objects;
import java.util.stream.Stream;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.jspecify.annotations.Nullable;

/** The one place that decides whether a running job ends, and why. What is unknown, late or failed decides nothing. */
final class Verdicts {
    /** Where several limits are reached in one step, the first gives the reason. */
    static final ImmutableList<LimitRule> RULES = ImmutableList.of(
            new MemoryRule(),
            new CpuTimeRule(),
            new WallTimeRule(),
            new GraceRule(),
            new JobIdleRule(),
            new GpuIdleRule(),
            new SoftCpuTimeRule(),
            EarlySignalRule.OWNERS,
            EarlySignalRule.SCHEDULERS);

    private Verdicts() {}

    /** The end that an event asks for or tells of. {@code at} is null if the event does not say when the job ended. */
    record Claim(Verdict verdict, @Nullable Span at) {}

    /**
     * Ends the job for the first of these causes that holds: the kernel says that memory ran out; the job's cgroups are
     * gone; the event claims an end; the job's launcher has died; another limit is reached. Only the first call in a
     * step does anything.
     */
    static void judge(Draft job) {
        if (job.judged || !job.isRunning() || job.is(Job.Mark.STAND_IN)) {
            return;
        }
        job.judged = true;
        if (job.isAudited()) {
            RULES.forEach(rule -> audit(job, rule));
        }
        enforce(job, true);
        Claim end = job.isRunning() ? endOf(job) : null;
        if (end != null) {
            Endings.drain(job, end.verdict, end.at);
        }
        enforce(job, false);
    }

    private static @Nullable Claim endOf(Draft job) {
        if (job.seen.isRemoved()) {
            return new Claim(Verdict.of(Reason.LOST, "its cgroups were removed from outside"), null);
        }
        boolean launcherGone = job.commands.values().stream()
                .anyMatch(command -> command.ownsJob() && job.seen.isGone(command.launcher()));
        return job.claim == null && launcherGone
                ? new Claim(Verdict.of(Reason.ABANDONED, "its launcher is gone"), null)
                : job.claim;
    }

    private static void enforce(Draft job, boolean thoseThatExplainAnEnd) {
        for (LimitRule rule : RULES) {
            boolean applies = job.isRunning() && !job.isAudited() && rule.explainsAnEnd() == thoseThatExplainAnEnd;
            Verdict reason = applies ? rule.reached(job) : null;
            if (reason != null) {
                rule.strike(job, reason);
            }
        }
    }

    private static void audit(Draft job, LimitRule rule) {
        Verdict verdict = rule.wouldHaveReached(job);
        if (verdict != null) {
            noteExceeded(job, verdict, "is only audited");
        }
    }

    /** For a limit that the job has reached, and that does not end it. */
    static void noteExceeded(Draft job, Verdict verdict, String excuse) {
        if (!job.exceeded.contains(verdict.reason())) {
            job.exceeded = Stream.concat(job.exceeded.stream(), Stream.of(verdict.reason()))
                    .toList();
            job.log(" would have been killed ({}), but {}", verdict.reason().word(), excuse);
        }
    }

    /**
     * Why a command ended. {@code likeSchedulersKill} says that the scheduler's own CPU limit on each process may have
     * killed it.
     */
    static Verdict ofCommand(Draft job, CommandExit exit, boolean likeSchedulersKill) {
        if (exit.diedOf(Signal.XCPU) && job.is(Job.Mark.SOFT_LIMIT_SENT)) {
            return Verdict.softCpuLimit();
        }
        if (EarlySignalRule.hasKilled(job, exit)) {
            return new Verdict(Reason.WALL_TIME_LIMIT, true, false, Detail.WARNING);
        }
        // The scheduler's CPU limit on each process may kill the command just before the agent does.
        boolean spent = !job.isAudited() && !job.limits.cpuTime().value().exceeds(job.meter.used());
        if (spent && (likeSchedulersKill || exit.diedOf(Signal.KILL) || exit.diedOf(Signal.XCPU))) {
            return Verdict.of(Reason.CPU_TIME_LIMIT);
        }

        Verdict victim = exit.diedOf(Signal.KILL) ? job.oom.victimAt(Comparators.min(exit.at(), job.now)) : null;
        if (victim != null) {
            return victim;
        }

        return likeSchedulersKill ? Verdict.probably(Reason.CPU_TIME_LIMIT) : exit.atFaceValue();
    }

    /**
     * As {@link #ofCommand}, for a launcher's report, which tells when the command died. A SIGKILL after the wall limit
     * may have come from an earlier agent that died before it saved the verdict.
     */
    static Verdict ofReportedCommand(Draft job, CommandExit exit, boolean likeSchedulersKill) {
        Verdict verdict = ofCommand(job, exit, likeSchedulersKill);
        boolean unexplained = exit.diedOf(Signal.KILL) && !verdict.reason().isKill();
        boolean late = !WallTimeRule.deadline(job).exceeds(Comparators.min(exit.at(), job.now));
        return unexplained && late && !job.isAudited() && job.is(Job.Mark.NOT_SEEN_IN_USE)
                ? Verdict.probably(Reason.WALL_TIME_LIMIT)
                : verdict;
    }

    /** Whether an OOM kill would have ended the job, and its cgroups went before the agent had read them. */
    private static boolean mayHaveMissedItsKill(Draft job) {
        return job.before.onOom() == OnOom.JOB
                && job.oom.total() == 0
                && (job.has(Warning.Kind.PARTLY_SEEN) || StepRules.hasUnreadStep(job));
    }

    /** The verdict for a job whose epilog has come. */
    static Verdict atEpilog(Draft job, SchedulerExit exit) {
        if (job.outcome != null && job.outcome.reason().isKill()) {
            return job.outcome;
        }
        if (exit.byScheduler()) {
            return new Verdict(Reason.ENDED_BY_SCHEDULER, true, false, exit.detail());
        }
        if (Detail.OUT_OF_MEMORY.equals(exit.detail()) && mayHaveMissedItsKill(job)) {
            return new Verdict(Reason.MEMORY_LIMIT, false, false, exit.detail());
        }
        if (Detail.PERHAPS_CANCELLED.equals(exit.detail())) {
            return new Verdict(Reason.COMPLETED, false, false, exit.detail());
        }
        Verdict lost = Verdict.of(Reason.ABANDONED, "how its command ended was lost with its state");
        if (job.commands.isEmpty() || exit.exitStatus() != null) {
            return Objects.requireNonNullElse(
                    job.outcome, job.before.hasLostItsState() ? lost : Verdict.of(Reason.COMPLETED));
        }
        if (CommandRules.awaitsReport(job) && job.seen.failure() == null) {
            return Verdict.of(Reason.ABANDONED, "its command's end was not reported before its epilog");
        }
        boolean cutShort = job.commands.values().stream().anyMatch(command -> job.seen.runs(command.child()));
        // Without the job's state, the epilog may be another attempt's, so it is no sign of what the scheduler did.
        return !cutShort && job.before.hasLostItsState()
                ? lost
                : new Verdict(Reason.ENDED_BY_SCHEDULER, cutShort, false, Detail.of("before its command had finished"));
    }
}
