package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/** Takes a job from its verdict to its record: its processes are killed or let go, and its last figures read. */
final class Endings {
    static final Span STUCK_AFTER = Span.seconds(3);

    /** A scheduler tells times in whole seconds, and by a clock of its own. */
    private static final Span CLOCK_SLACK = Span.seconds(2);

    private Endings() {}

    /** {@code kill} or {@code release}. */
    static void stop(Draft job, Event.Stop stop) {
        if (job.isRunning()
                && stop.verdict().reason() == Reason.KILLED
                && Objects.requireNonNullElse(job.seen.unkillable(), false)) {
            throw Refusal.ofRequest(
                    job.before + " is suspended by its scheduler, and cannot die before that thaws it: use scancel");
        }
        job.claim = new Verdicts.Claim(stop.verdict(), job.now);
    }

    /**
     * When the scheduler says that the job ended, on the monotonic clock. Null if the scheduler gives no time, or a
     * time before the job's start.
     */
    static @Nullable Span timeOf(Draft job, SchedulerStatus word) {
        Instant endedAt = word.endedAt();
        if (endedAt == null
                || endedAt.isBefore(
                        job.seen.date().minusNanos(job.age().plus(CLOCK_SLACK).nanos()))) {
            return null;
        }
        Span ago = endedAt.isAfter(job.seen.date())
                ? Span.ZERO
                : new Span(Duration.between(endedAt, job.seen.date()).toNanos());
        return Comparators.max(job.before.startedAt(), job.now.minus(ago));
    }

    /** Gives a running job its final verdict. {@code told} is when the job ended, or null if nobody has said when. */
    static void drain(Draft job, Verdict claimed, @Nullable Span told) {
        // A job that ends during its grace is put down to the limit that began the grace, unless it is released.
        Verdict verdict = job.grace == null || claimed.reason() == Reason.RELEASED ? claimed : job.grace.verdict();
        if (told == null && job.is(Mark.MAY_HAVE_ENDED)) {
            job.warn(Warning.END_UNSEEN);
        }
        Span at = Objects.requireNonNullElse(told, job.now);
        Instant date = job.seen.date().minusNanos(job.now.minus(at).nanos());
        job.state = State.DRAINING;
        if (job.suspension.byCommand().nanos() > 0 && job.suspension.since().exceeds(at.plus(CLOCK_SLACK))) {
            // The job turns out to have ended before its last resume, so the sum includes time after its end.
            job.warn(Warning.SUSPENSION_UNSEEN);
        }
        job.suspension = job.suspension.then(Suspension.Kind.NONE, at);
        job.ending = new Job.Ending(
                verdict, Comparators.max(job.facts.started(), date), at.minus(job.before.startedAt()), null);
        if (verdict.reason().isKill() && !job.before.commands().isEmpty()) {
            job.exitStatus = LauncherReply.KILLED;
        }
        job.agenda = job.agenda.withoutDeadlines();
        job.lookIn(Deadline.STUCK, STUCK_AFTER);
        // The child of a run enters the cgroups by itself. So even an empty job must be emptied, unless the launcher
        // has reported the child's end.
        if (!job.seen.isEmpty() || (job.before.hasUnnamedChild() && job.outcome == null)) {
            job.wantIn(Task.EMPTY, Draft.SAVE_BEFORE_SIGNAL);
        }
    }

    /** An earlier agent gave the verdict, and may have died before the kill. */
    static void resumeDrain(Draft job) {
        job.want(Task.EMPTY);
        job.lookIn(Deadline.STUCK, STUCK_AFTER);
    }

    /** The job's processes and cgroups went with the boot, and no epilog will come. */
    static void afterReboot(Draft job) {
        job.commands = Map.of();
        job.marks.remove(Mark.AWAITS_EPILOG);
        if (job.isRunning()) {
            // The job is known to have run until its state was last saved. The clock of this boot says nothing about
            // the time after that.
            Span savedAt = job.before.queries().movingAt();
            Span wall = savedAt.minus(job.before.startedAt());
            job.suspension = job.suspension.then(Suspension.Kind.NONE, savedAt);
            job.ending = new Job.Ending(
                    job.grace == null ? Verdict.of(Reason.LOST, "the node restarted") : job.grace.verdict(),
                    job.facts.started().plusNanos(wall.nanos()),
                    wall,
                    null);
            job.warn(Warning.END_UNSEEN);
        }
        if (job.isLive()) {
            job.warn(Warning.PARTLY_SEEN);
            conclude(job);
        }
    }

    static void advance(Draft job) {
        if (job.due.contains(Deadline.STUCK) && job.before.state() == State.DRAINING) {
            checkStuck(job);
        }
        // Wait for any process that is joining, and for any step that is being found: the job's cgroups do not list
        // them yet.
        boolean finding = job.agenda.awaits(Task.FIND_STEPS) && job.home.isBetweenCgroups();
        if (!job.agenda.has(Task.EMPTY) && job.writes == 0 && !finding) {
            takeLastLook(job);
        }
        // The step that marks a job as stuck may also find it empty.
        if (job.is(Mark.STUCK) && !job.before.is(Mark.STUCK)) {
            job.effects.add(new Effect.TellStuck());
        }
    }

    /**
     * Marks a job that is still not empty as stuck. A job that its scheduler holds frozen is not stuck, and gets the
     * whole time to die again once it is thawed.
     */
    private static void checkStuck(Draft job) {
        boolean held = job.agenda.has(Task.EMPTY)
                && Objects.requireNonNullElse(job.seen.unkillable(), job.home.schedulerHolds(Controller.FREEZER));
        if (held || job.is(Mark.HELD_BY_SCHEDULER)) {
            job.mark(Mark.HELD_BY_SCHEDULER, held);
            job.lookIn(Deadline.STUCK, STUCK_AFTER);
        } else {
            job.marks.add(Mark.STUCK);
            job.logWarning(" is stuck: it keeps its CPUs until its last process is gone");
        }
    }

    private static void takeLastLook(Draft job) {
        job.observer.emptied();
        if (awaitsWordOnProcesses(job)) {
            return;
        }
        boolean corrupt = job.meter.doubted() && job.before.meter().doubted();
        if (job.seen.hasFigures() && Readings.hasNewMemoryCgroup(job)) {
            job.lookIn(Deadline.RETRY, Span.ZERO);
        } else if (job.seen.hasFigures() && job.hasGoodCpuReading()) {
            conclude(job);
        } else if (job.seen.parts().containsAll(Snapshot.Part.FIGURES)
                && (job.is(Mark.STUCK) || job.seen.isRemoved() || corrupt)) {
            // The last figures cannot be read, and the earlier ones are out of date.
            job.warn(Warning.PARTLY_SEEN);
            conclude(job);
        } else if (job.seen.failure() == null && !job.meter.doubted() && !job.agenda.has(Deadline.RETRY)) {
            job.lookIn(Deadline.RETRY, Span.ZERO);
        }
    }

    /** The record waits for the names of a killed job's programs, and for the search for escaped processes. */
    private static boolean awaitsWordOnProcesses(Draft job) {
        boolean killed = Objects.requireNonNull(job.ending).verdict().reason().isKill();
        return (killed && job.agenda.awaits(Task.CENSUS)) || job.agenda.awaits(Task.FIND_ESCAPES);
    }

    /** Makes the record of a job that is empty. */
    private static void conclude(Draft job) {
        Job.Ending end = Objects.requireNonNull(job.ending);
        if (StepRules.hasUnreadStep(job)) {
            job.warn(Warning.PARTLY_SEEN);
        }
        // Without an exit status, the record says "completed" only if the agent saw the whole job.
        if (end.verdict().reason() == Reason.COMPLETED && job.exitStatus == null && job.has(Warning.Kind.PARTLY_SEEN)) {
            end = new Job.Ending(
                    Verdict.of(Reason.ABANDONED, "no agent saw how it ended"), end.date(), end.wall(), null);
        }
        job.observer.conclude(end.verdict(), end.wall());
        job.drop(Task.FIND_ESCAPES);
        job.state = State.RECORDING;
        job.marks.remove(Mark.STUCK);
        job.agenda = job.agenda.withoutDeadlines();
        job.ending = end.with(KnownRecord.of(job.toJob(), Phase.ENDED, end, job.now));
        if (!job.is(Mark.MAY_BE_RECORDED)) {
            job.wantIn(Task.ANNOUNCE, Draft.SAVE_BEFORE_SIGNAL);
        }
        if (job.hasScheduler() && end.verdict().reason().isKill()) {
            job.want(Task.TELL_SCHEDULER);
        }
    }
}
