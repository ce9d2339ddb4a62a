package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Reason;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Signal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.cgwarden.report.OwnerText;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.state.JobState;

/** Judges how a command or a whole job ended by itself, after taking in what the kernel has to say. */
@Singleton
final class Endings {
    private final Guards tools;
    private final Schedulers schedulers;

    @Inject
    Endings(Guards tools, Schedulers schedulers) {
        this.schedulers = schedulers;
        this.tools = tools;
    }

    CompletableFuture<LauncherReply> commandEnded(Job job, RequestId request, CommandExit reported) {
        // The time is the launcher's word, and only shortens the wait for an agent.
        Span at = Comparators.max(job.startedAt, Comparators.min(reported.at(), Monotonic.now()));
        Guard guard = job.guard;
        if (guard != null && job.isRunning()) {
            guard.inspect();
        }
        if (guard != null && job.isRunning()) {
            Optional<LauncherReply> jobGoesOn = judge(job, guard, request, reported, at);
            if (jobGoesOn.isPresent()) {
                return tools.journal.saveBeforeAnswer(job).thenApply(saved -> jobGoesOn.get());
            }
        }
        return job.settled.thenApplyAsync(done -> LauncherReply.of(job.record(), reported), tools.loop);
    }

    private Optional<LauncherReply> judge(Job job, Guard guard, RequestId request, CommandExit end, Span at) {
        JobState.Command command = job.commands.get(request);
        boolean ownsJob = command != null && command.ownsJob();
        if (!ownsJob) {
            job.commands.remove(request);
            job.forgetDeadLaunchers();
        }
        job.activeAt = Monotonic.now();
        if (!end.began()) {
            if (ownsJob) {
                tools.terminator.end(job, Verdict.of(Reason.ABANDONED, "its command never began"), at);
            }
            return ownsJob ? Optional.empty() : Optional.of(new LauncherReply(end.status(), null));
        }
        Verdict verdict = verdictFor(job, guard, end, at);
        if (!verdict.reason().isKill() && metSchedulersCpuLimit(job, end)) {
            verdict =
                    guard.cpu.isReached() ? Verdict.of(Reason.CPU_TIME_LIMIT) : Verdict.probably(Reason.CPU_TIME_LIMIT);
        }
        job.outcome = verdict;
        job.exitStatus = verdict.reason().isKill() ? Terminator.KILLED_STATUS : end.status();
        if (ownsJob || verdict.reason() == Reason.CPU_TIME_LIMIT) {
            tools.terminator.end(job, verdict, at);
            return Optional.empty();
        }
        job.gauge.sample();
        return Optional.of(
                new LauncherReply(job.exitStatus, verdict.reason().isKill() ? explained(job, verdict) : null));
    }

    private static Verdict verdictFor(Job job, Guard guard, CommandExit end, Span at) {
        if (end.diedOf(Signal.XCPU) && job.softLimitSent) {
            return Verdict.softCpuLimit();
        }
        job.gauge.readCpu();
        if (guard.cpu.isReached() && job.isAudited()) {
            guard.breach(Verdict.of(Reason.CPU_TIME_LIMIT));
        } else if (guard.cpu.isReached() && (end.diedOf(Signal.KILL) || end.diedOf(Signal.XCPU))) {
            // A scheduler's own limit on each process can strike in the same tick.
            return Verdict.of(Reason.CPU_TIME_LIMIT);
        }
        return guard.memory.victimAt(at).filter(kill -> end.diedOf(Signal.KILL)).orElseGet(end::atFaceValue);
    }

    /** A script passes on the status of the program that was killed. No other command is cut short on a guess. */
    private boolean metSchedulersCpuLimit(Job job, CommandExit end) {
        Origin origin = job.facts.origin();
        return origin != null
                && !job.isAudited()
                && job.commands.isEmpty()
                && end.status() == Terminator.KILLED_STATUS
                && schedulers
                        .of(origin.scheduler())
                        .mayHaveKilledAt(
                                job.gauge.cpuUsed(), job.limits.cpuTime().value(), job.facts);
    }

    /** The text for a command that was the OOM killer's victim in a job that goes on. */
    private static String explained(Job job, Verdict verdict) {
        JobRecord now = job.record();
        return OwnerText.message(new JobRecord(
                now.facts(),
                now.cpus(),
                now.watched(),
                now.limits(),
                Phase.ENDED,
                verdict,
                now.exitStatus(),
                Instant.now(),
                now.wall(),
                now.usage(),
                now.exceeded(),
                now.warnings(),
                null));
    }

    /** The epilog. */
    void jobEnded(Job job, SchedulerExit ending) {
        Guard guard = job.guard;
        if (guard != null && job.isRunning()) {
            guard.inspect();
        }
        tools.terminator.dismiss(job);
        if (guard != null && job.isRunning()) {
            tools.terminator.end(job, verdictAtEpilog(job, guard, ending));
        }
    }

    private static Verdict verdictAtEpilog(Job job, Guard guard, SchedulerExit ending) {
        Verdict own = job.outcome;
        if (own == null && ending.exitStatus() != null) {
            job.exitStatus = ending.exitStatus();
            Span now = Monotonic.now();
            own = verdictFor(job, guard, new CommandExit(ending.exitStatus(), ending.signalled(), true, now), now);
        }
        if (own != null && own.reason().isKill()) {
            return own;
        }
        if (ending.byScheduler()) {
            return new Verdict(Reason.ENDED_BY_SCHEDULER, true, false, ending.detail());
        }
        if (!job.commands.isEmpty() && ending.exitStatus() == null) {
            return Verdict.of(Reason.ENDED_BY_SCHEDULER, "before its command had finished");
        }
        return own == null ? Verdict.of(Reason.COMPLETED) : own;
    }
}
