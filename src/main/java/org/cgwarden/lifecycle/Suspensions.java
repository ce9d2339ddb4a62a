package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.lifecycle.Suspension.Kind;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Listing;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Standing;

/**
 * Decides when a job is suspended. Only {@code suspend} or its scheduler's word makes it so: stopped processes are a
 * reason to ask, and no more, since an owner can stop their own.
 */
final class Suspensions {
    private static final Span FIRST_PAUSE = Span.seconds(1);
    private static final Span RAREST_LOOK = Span.seconds(30);

    /** Slurm stops a job 2 s after it has suspended it. */
    private static final Span STOP_FOLLOWS = Span.seconds(3);

    /** An agent that died before it had saved a suspension would leave the job frozen. */
    private static final Span SAVE_BEFORE_FREEZE = Span.seconds(4);

    private Suspensions() {}

    /** For a running job. */
    static void take(Draft job, Event event) {
        if (event instanceof Event.Suspend suspend) {
            command(job, suspend.freeze());
        } else if (event instanceof Event.Done done && done.task() == Task.FREEZE) {
            if (job.suspension.kind() == Kind.THAWING && !job.agenda.has(Task.FREEZE)) {
                change(job, Kind.NONE, job.now);
            }
        } else if (event instanceof Event.Adopted && job.suspension.kind() == Kind.THAWING) {
            job.want(Task.FREEZE);
        }
        believeFreezer(job);
        Boolean stopped = job.seen.stopped();
        if (stopped != null && !job.suspension.isCommanded()) {
            takeHint(job, stopped);
        }
        if (event instanceof Event.Answered answered) {
            takeWord(job, answered.standing());
        } else if (event instanceof Event.Epilog epilog) {
            takeWord(job, epilog.exit().standing());
        }
    }

    /** A resumption may not have been saved, and a salvaged job's suspension is not known. Nobody would repeat them. */
    private static void believeFreezer(Draft job) {
        Boolean frozen = job.seen.frozen();
        if (frozen != null && !job.agenda.has(Task.FREEZE) && (!frozen || job.is(Job.Mark.SALVAGED))) {
            change(job, frozen ? Kind.FROZEN : Kind.NONE, job.now);
        }
    }

    private static void command(Draft job, boolean freeze) {
        if (job.foreign.has(Controller.FREEZER)) {
            throw Refusal.ofRequest(
                    job.before + " lives in its scheduler's cgroups: " + (freeze ? "suspend" : "resume") + " it there");
        }
        if (freeze || job.suspension.isCommanded()) {
            change(job, freeze ? Kind.FROZEN : Kind.THAWING, job.now);
        }
        // A job whose state was lost may be frozen too.
        job.agenda = job.agenda
                .drop(Task.FREEZE)
                .want(Task.FREEZE, job.now, job.now.plus(freeze ? SAVE_BEFORE_FREEZE : Span.ZERO));
    }

    private static void takeHint(Draft job, boolean stopped) {
        if (stopped) {
            // What stops a job that is known to have passed its limit no longer matters.
            Inquiry known = job.before.inquiry();
            boolean inTime = Verdicts.wallDeadline(job).exceeds(Comparators.min(known.movingAt(), known.heardAt()));
            job.inquiry = job.inquiry.doubting(job.inquiry.doubt() || (inTime && !job.suspension.isOn()));
            if (!job.inquiry.notBefore().exceeds(job.now)) {
                job.ask(FIRST_PAUSE);
            }
        } else if (!job.suspension.isOn()
                || job.now.exceeds(job.inquiry.movingAt().plus(STOP_FOLLOWS))) {
            if (job.suspension.isOn()) {
                // It may have been going for long, as while no agent ran.
                job.ask(FIRST_PAUSE);
            }
            job.inquiry = job.inquiry.moving(job.now);
            change(job, Kind.NONE, job.now);
        }
    }

    private static void takeWord(Draft job, Standing word) {
        Span limit = word.timeLimit();
        if (limit != null
                && job.limits.wallLeftToScheduler()
                && !limit.equals(job.limits.wallTime().value())) {
            job.limits = job.limits.withWallTime(
                    new Limit<>(limit, job.limits.wallTime().source(), false), true);
            job.save();
        }
        if (word.listing() == Listing.UNKNOWN) {
            return;
        }
        job.inquiry = job.inquiry.doubting(false);
        boolean suspended = word.listing() == Listing.SUSPENDED;
        if (!job.suspension.isCommanded()) {
            // Where the scheduler keeps no sum, the job has the benefit of the time since it was last seen to move.
            change(
                    job,
                    suspended ? Kind.SCHEDULER : Kind.NONE,
                    suspended ? Comparators.max(job.inquiry.movingAt(), job.suspension.since()) : job.now);
        }
        job.inquiry = suspended ? job.inquiry : job.inquiry.moving(job.now);
        Span sum = word.suspendedFor();
        if (sum != null && (sum.nanos() > 0 || suspended)) {
            job.suspension =
                    job.suspension.counted(Comparators.min(sum, job.now.minus(job.before.startedAt())), job.now);
            job.save();
        }
    }

    private static void change(Draft job, Kind next, Span at) {
        Suspension last = job.suspension;
        if (next != last.kind()) {
            job.suspension = last.then(next, at);
            job.pace = job.pace.active(job.now);
            job.save();
        }
        if (job.suspension.isOn() != last.isOn()) {
            job.log(last.isOn() ? " is resumed" : " is suspended, and lends its CPUs");
        }
    }

    /** Whether the wall limit may strike. Its scheduler is asked first, and if silent spares only a job that is stopped. */
    static boolean allowsWallKill(Draft job) {
        return !job.hasScheduler() || (hasAskedSinceDeadline(job) && (!job.inquiry.doubt() || job.seen.isMoving()));
    }

    static boolean hasAskedSinceDeadline(Draft job) {
        return job.agenda.isTroubled(Task.ASK_SCHEDULER)
                || !Verdicts.wallDeadline(job).exceeds(job.inquiry.heardAt());
    }

    /** Sets the questions and the looks for a running job of a scheduler's. */
    static void watch(Draft job, Event event) {
        Span deadline = Verdicts.wallDeadline(job);
        boolean due = !deadline.exceeds(job.now) && !hasAskedSinceDeadline(job);
        if (due
                || (event instanceof Event.Crowded crowded
                        && crowded.insist()
                        && job.now.exceeds(job.inquiry.heardAt().plus(FIRST_PAUSE)))) {
            job.ask(FIRST_PAUSE);
        }
        Span wait = Span.UNLIMITED;
        if (job.suspension.kind() == Kind.SCHEDULER) {
            wait = Comparators.min(job.now.minus(job.inquiry.movingAt()).dividedBy(10), RAREST_LOOK);
        } else if (event instanceof Event.Crowded) {
            wait = STOP_FOLLOWS;
        } else if (job.seen.isStopped()) {
            wait = Comparators.min(job.inquiry.notBefore().minus(job.now), RAREST_LOOK);
        } else if (!deadline.exceeds(job.now)) {
            wait = FIRST_PAUSE;
        } else if (!deadline.isUnlimited()) {
            // A suspension that falls between two looks is then a hundredth of the limit at most.
            wait = job.limits.wallTime().value().dividedBy(100);
        }
        Span next = job.now.plus(Comparators.max(wait, FIRST_PAUSE));
        job.agenda = job.agenda.at(
                Deadline.STOPPED, Comparators.min(next, job.agenda.deadlines().getOrDefault(Deadline.STOPPED, next)));
    }
}
