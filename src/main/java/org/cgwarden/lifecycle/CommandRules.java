package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the list of a job's commands, and decides whether to believe a launcher or a scheduler about how they ended.
 */
final class CommandRules {
    /** The most commands that a job may run at one time. Each is kept in the heap and in the job's saved state. */
    static final int MOST = 1024;

    /** A command's own count of its CPU time includes its moments before it joined, and is rounded to ticks. */
    private static final Span COUNTING_SLACK = Span.millis(100);

    private CommandRules() {}

    static void admit(Draft job, @Nullable Command joining) {
        if (joining == null) {
            return;
        }
        Command known = job.commands.get(joining.id());
        if (known != null
                && (!known.launcher().equals(joining.launcher())
                        || (known.child() != null && !known.child().equals(joining.child())))) {
            throw Refusal.ofRequest(
                    "this request belongs to another command: use the launcher that came with cgwarden");
        }
        forgetDeadLaunchers(job);
        if (job.commands.size() >= MOST && known == null) {
            throw Refusal.ofRequest(job.before + " already runs " + MOST + " commands: wait for some to end");
        }
        Command joined =
                new Command(joining.id(), joining.launcher(), known != null && known.ownsJob(), joining.child());
        job.commands = ImmutableMap.<RequestId, Command>builder()
                .putAll(job.commands)
                .put(joined.id(), joined)
                .buildKeepingLast();
    }

    /**
     * Takes a launcher's report. It is believed only if it comes from the command's own launcher, and the command has
     * really ended.
     */
    static void takeReport(Draft job, Event.Exited report) {
        Command command = job.commands.get(report.request());
        if (command == null || !command.launcher().pid().equals(report.reporter()) || job.seen.runs(command.child())) {
            return;
        }
        CommandExit exit = report.exit();
        Readings.noteTaskEnd(job);
        job.observer.exited(command.child());
        if (job.isLive() && !job.sparesProcesses() && command.child() != null && usedMoreThanWasCounted(job, exit)) {
            job.warn(Warning.ESCAPED);
        }
        Verdict end = job.isRunning() ? takeExit(job, command, report) : null;
        if (end != null) {
            // The job's end is dated back to the command's end only for a run, because an ordinary owner cannot start a
            // run.
            Span at = command.ownsJob()
                    ? Comparators.max(job.before.startedAt(), Comparators.min(exit.at(), job.now))
                    : job.now;
            job.claim = new Verdicts.Claim(end, at);
        }
    }

    private static boolean usedMoreThanWasCounted(Draft job, CommandExit exit) {
        Span counted = job.meter.used();
        return exit.began()
                && job.hasGoodCpuReading()
                && !job.home.isInSchedulers()
                && exit.cpu().exceeds(counted.plus(counted.dividedBy(20)).plus(COUNTING_SLACK));
    }

    /** Returns a verdict if the job ends with the command. */
    private static @Nullable Verdict takeExit(Draft job, Command command, Event.Exited report) {
        CommandExit exit = report.exit();
        if (!command.ownsJob()) {
            retain(job, other -> !other.equals(command));
            forgetDeadLaunchers(job);
            job.waits = job.waits.active(job.now);
        }
        if (!exit.began()) {
            return command.ownsJob() ? Verdict.of(Reason.ABANDONED, "its command never began") : null;
        }
        // Status 137 may come from a script whose child the scheduler has killed. That is only a guess, so it must not
        // end a job that has other commands.
        boolean likeSchedulersKill =
                job.commands.isEmpty() && isLikeSchedulersKill(job, exit.status(), report.schedulerMayKillAt());
        Verdict outcome = Verdicts.ofReportedCommand(job, exit, likeSchedulersKill);
        job.outcome = outcome;
        job.exitStatus = outcome.reason().isKill() ? LauncherReply.KILLED : exit.status();
        boolean endsTheJob = command.ownsJob()
                || outcome.reason() == Reason.CPU_TIME_LIMIT
                || Detail.WARNING.equals(outcome.detail())
                || (job.grace != null && job.commands.isEmpty());
        return endsTheJob ? outcome : null;
    }

    private static boolean isLikeSchedulersKill(Draft job, int status, BiPredicate<Span, Span> mayKillAt) {
        return status == LauncherReply.KILLED
                && !job.isAudited()
                && mayKillAt.test(job.meter.used(), job.limits.cpuTime().value());
    }

    static Verdict takeEpilog(Draft job, Event.Epilog epilog) {
        SchedulerExit exit = epilog.exit();
        if (exit.exitStatus() != null && (job.outcome == null || job.outcome.reason() == Reason.ABANDONED)) {
            job.exitStatus = exit.exitStatus();
            boolean likeSchedulersKill =
                    !exit.byScheduler() && isLikeSchedulersKill(job, exit.exitStatus(), epilog.schedulerMayKillAt());
            job.outcome = Verdicts.ofCommand(
                    job, new CommandExit(exit.exitStatus(), exit.signalled(), true, job.now), likeSchedulersKill);
        }
        return Verdicts.atEpilog(job, exit);
    }

    /**
     * For a job that a new agent takes over: forgets each command whose launcher found no agent, and left without a
     * report.
     */
    static void noteUnreported(Draft job) {
        int before = job.commands.size();
        retain(
                job,
                command ->
                        command.ownsJob() || !job.seen.isGone(command.launcher()) || !job.seen.isGone(command.child()));
        if (job.commands.size() < before) {
            job.outcome = Verdict.of(Reason.ABANDONED, "its command ended while no agent ran that knew of it");
            job.exitStatus = null;
        }
    }

    /** Whether no command is known to run, and a launcher may be about to say how one ended. */
    static boolean awaitsReport(Draft job) {
        return job.commands.values().stream().noneMatch(command -> job.seen.runs(command.child()))
                && job.commands.values().stream()
                        .anyMatch(command -> command.child() != null && !job.seen.isGone(command.launcher()));
    }

    /** An {@code exec} whose launcher was killed will never report. */
    private static void forgetDeadLaunchers(Draft job) {
        retain(job, command -> command.ownsJob() || !job.seen.isGone(command.launcher()));
    }

    private static void retain(Draft job, Predicate<Command> wanted) {
        job.commands = ImmutableMap.copyOf(Maps.filterValues(job.commands, wanted::test));
    }
}
