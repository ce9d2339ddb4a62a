package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.Verdict;
import org.cgwarden.model.Warning;
import org.jspecify.annotations.Nullable;

/** A job's life, as a pure function: it reads no clock and no file, and waits for nothing. */
public final class Lifecycle {
    /** A disk may hold up a signal this long. After a crash within it, the next agent finds the cause again. */
    private static final Span SAVE_BEFORE_SIGNAL = Span.millis(10);

    /** Whoever removes a job's cgroups from outside gets this long to finish undisturbed. */
    private static final Span OTHERS_REMOVAL = Span.seconds(2);

    private static final Span STUCK_AFTER = Span.seconds(3);
    private static final Set<Snapshot.Part> FINAL_FIGURES =
            Set.of(Snapshot.Part.CPU, Snapshot.Part.OOM, Snapshot.Part.USAGE);

    private Lifecycle() {}

    public record Step(Job job, List<Effect> effects) {}

    /** Throws a {@link Refusal} for a request that the job cannot grant, which then changes nothing. */
    public static Step step(Job before, Event event, Snapshot seen) {
        Draft job = new Draft(before, seen);
        if (event instanceof Event.Start) {
            job.state = State.PREPARING;
            job.oom = new OomLedger(0, job.now);
            job.want(Task.CREATE);
        } else if (event instanceof Event.Adopted adopted) {
            adopt(job, adopted);
        }
        Verdict oomKill = Readings.takeIn(job, event);
        Insights.take(job, event);
        Escapes.take(job, event);
        Verdict claim = takeRequest(job, event);
        takeResult(job, event);
        if (job.isRunning()) {
            Suspensions.take(job, event);
            Verdict verdict = Verdicts.rank(job, oomKill, claim, event instanceof Event.Join);
            if (verdict != null) {
                boolean reported = verdict.equals(claim) && event instanceof Event.Exited;
                drain(job, verdict, reported ? CommandRules.timeOf(job, event) : job.now);
                if (!job.seen.isEmpty() || (job.before.hasUnnamedChild() && !reported)) {
                    job.agenda = job.agenda.want(Task.EMPTY, job.now, job.now.plus(SAVE_BEFORE_SIGNAL));
                }
            } else if (event instanceof Event.Join join) {
                CommandRules.admit(job, join.command());
                Changes.place(job, join);
                Escapes.enrol(job, join);
            } else if (event instanceof Event.Update update) {
                Changes.checkUpdate(job, update.change());
            }
        }
        job.agenda = job.agenda.aged(job.now);
        advance(job, event);
        Deadlines.set(job, event);

        job.agenda = job.agenda.beginDue(job.now, task -> job.effects.add(new Effect.Begin(task)));
        return new Step(job.toJob(), List.copyOf(job.effects));
    }

    private static void adopt(Draft job, Event.Adopted adopted) {
        job.marks.add(Mark.UNSEEN);
        job.pace = job.pace.active(job.now);
        job.meter = job.meter.widened(job.seen.node().online().size());
        if (adopted.salvaged()) {
            job.marks.add(Mark.SALVAGED);
            job.meter = new CpuMeter(Span.ZERO, Span.ZERO, job.meter.widest());
            job.warn(Warning.STATE_LOST);
        }
        // A record is written only after its verdict is saved, but that may have been in a state that is lost.
        if (!job.isRunning() || adopted.doubtful() || job.seen.isRemoved() || job.before.hasLostItsState()) {
            job.marks.add(Mark.MAY_BE_RECORDED);
        }
        if (adopted.rebooted()) {
            job.commands = Map.of();
            job.marks.remove(Mark.AWAITS_EPILOG);
            if (job.before.isLive()) {
                conclude(job);
            }
        } else if (job.isRunning()) {
            CommandRules.noteUnreported(job);
        } else if (job.state == State.DRAINING
                || (adopted.entered() && job.foreign.directories().isEmpty())) {
            // The scheduler's cgroups of a job that has ended may hold its next attempt.
            Job.Ending end = Objects.requireNonNull(job.ending);
            job.state = State.DRAINING;
            job.ending = new Job.Ending(end.verdict(), end.date(), end.wall(), null);
            job.want(Task.EMPTY);
            job.lookIn(Deadline.STUCK, STUCK_AFTER);
        }
    }

    /** Returns the verdict that the event itself would give a running job. */
    private static @Nullable Verdict takeRequest(Draft job, Event event) {
        if (event instanceof Event.Stop stop) {
            return stop.verdict();
        } else if (event instanceof Event.Exited exited) {
            return job.isRunning() ? CommandRules.takeReport(job, exited) : null;
        } else if (event instanceof Event.Epilog epilog) {
            dismiss(job);
            return job.isRunning() ? CommandRules.takeEpilog(job, epilog) : null;
        } else if (event instanceof Event.Superseded) {
            dismiss(job);
            return Verdict.of(Reason.ABANDONED, "a new attempt took its place");
        } else if (Deadlines.isAbandoned(job, event)) {
            dismiss(job);
            String perhaps = job.is(Mark.UNSEEN) ? ", or came while no agent ran" : "";
            return Verdict.of(Reason.ABANDONED, "its epilog never came" + perhaps);
        }
        Changes.take(job, event);
        return null;
    }

    private static void takeResult(Draft job, Event event) {
        if (event instanceof Event.Replaced) {
            job.state = State.GONE;
            job.agenda = Agenda.NONE;
        } else if (event instanceof Event.Withdrawn) {
            reject(job, Refusal.ofNode("whoever asked for it has stopped waiting"));
        } else if (event instanceof Event.Done done) {
            job.agenda = job.agenda.done(done.task(), job.now);
            takeSuccess(job, done);
        } else if (event instanceof Event.Failed failed) {
            takeFailure(job, failed.task(), failed.cause());
        } else if (event instanceof Event.Answered answered && answered.asked()) {
            job.inquiry = job.inquiry.heard(job.agenda.since(Task.ASK_SCHEDULER));
            job.agenda = job.agenda.done(Task.ASK_SCHEDULER, job.now);
        } else if (event instanceof Event.ThreadsCounted counted) {
            job.agenda = job.agenda.done(Task.COUNT_THREADS, job.now);
            Readings.takeThreads(job, counted.busy());
        } else if (event instanceof Event.GpusRead read) {
            GpuSamples.take(job, read);
        } else if (event instanceof Event.Appended appended) {
            job.agenda = job.agenda.done(Task.APPEND, job.now);
            close(job, appended);
        }
    }

    private static void takeSuccess(Draft job, Event.Done done) {
        switch (done.task()) {
            // The state comes last: cgroups without one are swept by the next agent, since nobody was told of them.
            case CREATE -> job.save();
            case SAVE, SAVE_SPARE -> job.saved = Math.max(job.saved, done.revision());
            case BIND -> job.marks.removeIf(mark -> mark == Mark.SCATTERED && !job.agenda.has(Task.BIND));
            case DELETE_STATE -> job.marks.add(Mark.STATE_DELETED);
            case REMOVE_CGROUPS -> job.marks.add(Mark.CGROUPS_REMOVED);
            default -> {}
        }
    }

    private static void takeFailure(Draft job, Task task, RuntimeException cause) {
        if (task == Task.BIND && job.isRunning() && !job.agenda.isTroubled(task)) {
            job.logWarning(": {}; trying on", String.valueOf(cause.getMessage()));
        }
        job.agenda = job.agenda.failed(task, job.now);
        if (task == Task.CREATE) {
            reject(job, cause);
        }
    }

    /** Begins whatever the job's state now allows. */
    private static void advance(Draft job, Event event) {
        if (job.state == State.PREPARING) {
            advanceStart(job);
        }
        if (job.isRunning() && Verdicts.isSoftLimitReached(job)) {
            job.marks.add(Mark.SOFT_LIMIT_SENT);
            job.log(
                    " reached its soft CPU time limit of {}: sending SIGXCPU",
                    job.limits.cpuTimeSoft().value());
            job.save();
            job.agenda = job.agenda.want(Task.SIGNAL_SOFT_LIMIT, job.now, job.now.plus(SAVE_BEFORE_SIGNAL));
        }
        if (!job.isRunning()) {
            job.drop(Task.BIND, Task.SIGNAL_SOFT_LIMIT, Task.COUNT_THREADS, Task.SURVEY, Task.READ_GPUS, Task.FREEZE);
        }
        if (job.state == State.DRAINING) {
            advanceDrain(job, event);
            tellIfNewlyStuck(job);
        }
        if (job.saved == job.revision) {
            job.drop(Task.SAVE_SPARE);
            job.agenda = job.agenda
                    .hurry(Task.EMPTY, job.now)
                    .hurry(Task.ANNOUNCE, job.now)
                    .hurry(Task.SIGNAL_SOFT_LIMIT, job.now)
                    .hurry(Task.FREEZE, job.now);
        } else if (job.agenda.isTroubled(Task.SAVE) && !job.agenda.has(Task.SAVE_SPARE)) {
            job.want(Task.SAVE_SPARE);
        }
        // An agent that finds no verdict in a job's state does not look for its record, and would write a second.
        if (job.state == State.REJECTED
                || ((job.state == State.RECORDING || job.state == State.CLOSED) && job.saved == job.revision)) {
            tidy(job);
        }
    }

    private static void advanceStart(Draft job) {
        if (job.agenda.has(Task.CREATE)) {
            return;
        }
        if (job.saved == job.revision) {
            job.state = State.RUNNING;
            job.log(
                    " of {} starts on CPUs {} with memory {}, CPU time {}",
                    Text.printable(job.before.facts().user()),
                    Objects.requireNonNullElse(job.cpus, job.reach()),
                    job.limits.memory().value(),
                    job.limits.cpuTime().value());
        } else if (job.agenda.hasFailed(Task.SAVE_SPARE)) {
            reject(job, Refusal.ofNode("cannot save the job's state: free some space in agent.state-dir"));
        }
    }

    private static void reject(Draft job, RuntimeException cause) {
        job.state = State.REJECTED;
        job.marks.remove(Mark.AWAITS_EPILOG);
        job.logWarning(" cannot start: {}", String.valueOf(cause.getMessage()));
        job.effects.add(new Effect.Reject(cause));
    }

    /** The first verdict stands. It holds as of a moment that may lie in the past. */
    private static void drain(Draft job, Verdict verdict, Span at) {
        Instant started = job.before.facts().started();
        Instant then = job.seen.date().minusNanos(job.now.minus(at).nanos());
        job.state = State.DRAINING;
        job.suspension = job.suspension.then(Suspension.Kind.NONE, at);
        job.ending = new Job.Ending(verdict, Comparators.max(started, then), at.minus(job.before.startedAt()), null);
        if (verdict.reason().isKill() && !job.before.commands().isEmpty()) {
            job.exitStatus = LauncherReply.KILLED;
        }
        job.save();
        job.agenda = job.agenda.withoutDeadlines();
        job.lookIn(Deadline.STUCK, STUCK_AFTER);
    }

    private static void advanceDrain(Draft job, Event event) {
        if (Deadlines.isDue(event, Deadline.STUCK)) {
            job.marks.add(Mark.STUCK);
            job.logWarning(" is stuck: it keeps its CPUs until its last process is gone");
        }
        // A process that is joining just now is not listed yet.
        if (job.agenda.has(Task.EMPTY) || job.changes > 0) {
            return;
        }
        Escapes.callLastRoll(job);
        boolean naming = job.agenda.awaits(Task.CENSUS)
                && Objects.requireNonNull(job.ending).verdict().reason().isKill();
        if (naming || job.agenda.awaits(Task.ROLL_CALL)) {
            return;
        }
        if (job.seen.parts().containsAll(FINAL_FIGURES) && (job.seen.failure() == null || job.is(Mark.STUCK))) {
            conclude(job);
        } else if (job.seen.failure() == null && !job.agenda.has(Deadline.RETRY)) {
            job.lookIn(Deadline.RETRY, Span.ZERO);
        }
    }

    /** The step that marks a job may also find it empty. The mark is saved, or a later agent would tell it again. */
    private static void tellIfNewlyStuck(Draft job) {
        if (job.is(Mark.STUCK) && !job.before.is(Mark.STUCK)) {
            job.save();
            job.effects.add(new Effect.TellStuck());
        }
    }

    /** Makes the record of a job that is empty. */
    private static void conclude(Draft job) {
        Job.Ending end = Objects.requireNonNull(job.ending);
        Insights.conclude(job, end);
        job.drop(Task.ROLL_CALL);
        job.state = State.RECORDING;
        job.marks.remove(Mark.STUCK);
        job.agenda = job.agenda.withoutDeadlines();
        job.ending = new Job.Ending(
                end.verdict(), end.date(), end.wall(), job.toJob().record(Phase.ENDED, end, job.now));
        job.save();
        if (!job.is(Mark.MAY_BE_RECORDED)) {
            job.agenda = job.agenda.want(Task.ANNOUNCE, job.now, job.now.plus(SAVE_BEFORE_SIGNAL));
        }
        if (job.hasScheduler() && end.verdict().reason().isKill()) {
            job.want(Task.TELL_SCHEDULER);
        }
    }

    private static void close(Draft job, Event.Appended appended) {
        Job.Ending end = Objects.requireNonNull(job.ending);
        job.state = State.CLOSED;
        job.ending = new Job.Ending(
                end.verdict(), end.date(), end.wall(), appended.record().withFacts(job.before.facts()));
        if (job.is(Mark.MAY_BE_RECORDED) && !appended.already()) {
            job.want(Task.ANNOUNCE);
        }
        if (job.is(Mark.AWAITS_EPILOG)) {
            job.save();
        }
    }

    /** Frees the job's id. That is saved before the state is deleted, since a deletion can fail. */
    private static void dismiss(Draft job) {
        if (job.marks.remove(Mark.AWAITS_EPILOG)) {
            job.drop(Task.ASK_SCHEDULER);
            job.save();
        }
    }

    /** Writes the record, deletes the state and removes the cgroups, each once the last is done or in trouble. */
    private static void tidy(Draft job) {
        if (job.state == State.RECORDING) {
            wantOnce(job, Task.APPEND);
        } else if (!job.is(Mark.AWAITS_EPILOG) && !job.is(Mark.STATE_DELETED)) {
            job.drop(Task.CREATE, Task.SAVE, Task.SAVE_SPARE);
            // A save that hangs would bring the file back.
            if (Stream.of(Task.CREATE, Task.SAVE, Task.SAVE_SPARE).noneMatch(job.agenda::has)) {
                wantOnce(job, Task.DELETE_STATE);
            }
        }
        removeCgroups(job);
        if (job.is(Mark.STATE_DELETED) && job.agenda.tasks().isEmpty()) {
            job.state = State.GONE;
        }
    }

    private static void removeCgroups(Draft job) {
        // A later agent that found a state with no verdict and no cgroups would say that those were taken from outside.
        boolean waits = job.state == State.REJECTED
                ? !job.is(Mark.STATE_DELETED)
                : job.agenda.awaits(Task.APPEND) || job.agenda.awaits(Task.DELETE_STATE);
        if (!waits && !job.is(Mark.CGROUPS_REMOVED) && !job.agenda.has(Task.REMOVE_CGROUPS)) {
            boolean lost = job.ending != null && job.ending.verdict().reason() == Reason.LOST;
            job.agenda = job.agenda.want(Task.REMOVE_CGROUPS, job.now, lost ? job.now.plus(OTHERS_REMOVAL) : job.now);
        }
        if (job.agenda.isTroubled(Task.REMOVE_CGROUPS)
                && job.now.minus(job.agenda.since(Task.REMOVE_CGROUPS)).exceeds(STUCK_AFTER)
                && job.marks.add(Mark.STUCK)) {
            job.logWarning(" has ended, but its cgroups are still in use; trying on");
        }
    }

    private static void wantOnce(Draft job, Task task) {
        if (!job.agenda.has(task)) {
            job.want(task);
        }
    }
}
