package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.lifecycle.Suspension.Kind;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerStatus;

/**
 * Decides when a job is suspended: only after {@code suspend}, or when its scheduler says so. Stopped processes are
 * only a reason to ask the scheduler, because owners can stop their own processes.
 */
final class Suspensions {
    private static final Span FIRST_PAUSE = Span.seconds(1);
    private static final Span RAREST_LOOK = Span.seconds(30);

    /** Slurm stops a job 2 s after it has suspended it. */
    private static final Span STOP_FOLLOWS = Span.seconds(3);

    /**
     * A freeze waits this long for the save. If the agent died before the save, the next agent would leave the job
     * frozen.
     */
    private static final Span SAVE_BEFORE_FREEZE = Span.seconds(4);

    private Suspensions() {}

    /** Updates a running job's suspension from whether the snapshot shows it frozen or stopped. */
    static void read(Draft job) {
        // The kernel's freezer outranks the saved state. A resumption may not have been saved, and a lost state may
        // have held a suspension.
        Boolean frozen = job.seen.frozen();
        if (frozen != null && !job.agenda.has(Task.FREEZE) && job.suspension.kind() != Kind.THAWING) {
            change(job, frozen ? Kind.FROZEN : Kind.NONE, job.now);
        }
        Boolean stopped = job.seen.stopped();
        if (stopped != null && !job.suspension.isCommanded()) {
            takeHint(job, stopped);
        }
    }

    /**
     * If a job was suspended before a long outage, nobody saw when it was resumed. The agent then counts the whole
     * outage as suspended for the wall limit, and the record gives no figure. Slurm keeps the true sum of a job's
     * suspensions, so the agent asks it after a long outage. It also asks about any job that the scheduler has
     * suspended before, because the last agent may have died before it got the sum.
     */
    static void takeOver(Draft job, boolean longOutage) {
        // Only an agent thaws a frozen job, but the last one may have died before it saved that.
        if (longOutage && job.before.suspension().isOn() && job.suspension.kind() != Kind.FROZEN) {
            job.warn(Warning.SUSPENSION_UNSEEN);
        }
        boolean inDoubt = job.has(Warning.Kind.SUSPENSION_UNSEEN) || (longOutage && job.seen.isPopulated());
        if (job.suspension.byScheduler().nanos() > 0 || (inDoubt && job.facts.isFrom(Scheduler.SLURM))) {
            job.ask(FIRST_PAUSE);
        }
        if (job.suspension.kind() == Kind.THAWING) {
            job.want(Task.FREEZE);
        }
    }

    static void finishCommand(Draft job) {
        if (job.suspension.kind() == Kind.THAWING && !job.agenda.has(Task.FREEZE)) {
            change(job, Kind.NONE, job.now);
        }
    }

    /** {@code suspend} or {@code resume}. */
    static void command(Draft job, boolean freeze) {
        if (!job.isRunning()) {
            return;
        }
        if (job.home.schedulerHolds(Controller.FREEZER)) {
            throw Refusal.ofRequest(
                    job.before + " lives in its scheduler's cgroups: " + (freeze ? "suspend" : "resume") + " it there");
        }
        if (freeze || job.suspension.isCommanded()) {
            change(job, freeze ? Kind.FROZEN : Kind.THAWING, job.now);
        }
        // A job whose state was lost may be frozen too.
        job.drop(Task.FREEZE);
        job.wantIn(Task.FREEZE, freeze ? SAVE_BEFORE_FREEZE : Span.ZERO);
    }

    private static void takeHint(Draft job, boolean stopped) {
        if (stopped) {
            // A stop can spare the job only if it may have begun before the wall limit was reached.
            SchedulerQueryState known = job.queries;
            boolean inTime = WallTimeRule.deadline(job).exceeds(Comparators.min(known.movingAt(), known.heardAt()));
            job.queries = job.queries.doubting(job.queries.doubt() || (inTime && !job.suspension.isOn()));
            if (!job.queries.notBefore().exceeds(job.now)) {
                job.ask(FIRST_PAUSE);
            }
        } else if (!job.suspension.isOn()
                || job.now.exceeds(job.queries.movingAt().plus(STOP_FOLLOWS))) {
            if (job.suspension.isOn()) {
                // The job may have been resumed long ago, as while no agent ran. The scheduler's sum corrects that.
                job.ask(FIRST_PAUSE);
            }
            job.queries = job.queries.moving(job.now);
            change(job, Kind.NONE, job.now);
        }
    }

    static void takeWord(Draft job, SchedulerStatus word) {
        if (!job.isRunning()) {
            return;
        }
        Span limit = word.timeLimit();
        if (limit != null
                && job.limits.wallLeftToScheduler()
                && !limit.equals(job.limits.wallTime().value())) {
            job.limits = job.limits.withWallTime(
                    new Limit<>(limit, job.limits.wallTime().source(), false), true);
        }
        if (word.listing() == Listing.UNKNOWN) {
            return;
        }
        job.queries = job.queries.doubting(false);
        if (word.ending() != null && word.ending().reason() == Reason.ENDED_BY_SCHEDULER) {
            job.marks.add(Job.Mark.SCHEDULER_IS_ENDING_IT);
        }
        boolean suspended = word.listing() == Listing.SUSPENDED;
        if (!job.suspension.isCommanded()) {
            // If the scheduler keeps no sum, the suspension counts from when the job was last seen running.
            change(
                    job,
                    suspended ? Kind.SCHEDULER : Kind.NONE,
                    suspended ? Comparators.max(job.queries.movingAt(), job.suspension.since()) : job.now);
        }
        job.queries = suspended ? job.queries : job.queries.moving(job.now);
        Span sum = word.suspendedFor();
        if (sum != null && (sum.nanos() > 0 || suspended)) {
            job.suspension = job.suspension.counted(Comparators.min(sum, job.age()), job.now);
            job.withdraw(Warning.Kind.SUSPENSION_UNSEEN);
        }
    }

    private static void change(Draft job, Kind next, Span at) {
        Suspension last = job.suspension;
        if (next != last.kind()) {
            job.suspension = last.then(next, at);
            Idleness.forget(job);
            job.waits = job.waits.active(job.now);
        }
        if (job.suspension.isOn() != last.isOn()) {
            job.log(last.isOn() ? " is resumed" : " is suspended, and lends its CPUs");
        }
    }

    /** A new job needs CPUs, which a suspended job would lend. */
    static void makeRoom(Draft job, Event.Crowded crowded) {
        if (job.isRunning() && job.hasScheduler()) {
            if (crowded.insist() && job.now.exceeds(job.queries.heardAt().plus(FIRST_PAUSE))) {
                job.ask(FIRST_PAUSE);
            }
            lookWithin(job, STOP_FOLLOWS);
        }
    }

    /** Plans when to ask a running job's scheduler, and when to look whether the job is stopped. */
    static void watch(Draft job) {
        if (!job.hasScheduler()) {
            return;
        }
        Span deadline = WallTimeRule.deadline(job);
        if (!deadline.exceeds(job.now) && !WallTimeRule.hasAskedSinceDeadline(job)) {
            job.ask(FIRST_PAUSE);
        }
        Span wait = Span.UNLIMITED;
        if (job.suspension.kind() == Kind.SCHEDULER) {
            wait = Comparators.min(job.now.minus(job.queries.movingAt()).dividedBy(10), RAREST_LOOK);
        } else if (job.seen.isStopped()) {
            wait = Comparators.min(job.queries.notBefore().minus(job.now), RAREST_LOOK);
        } else if (!deadline.exceeds(job.now)) {
            wait = FIRST_PAUSE;
        } else if (!deadline.isUnlimited()) {
            // A suspension that falls between two looks is then a hundredth of the limit at most.
            wait = job.limits.wallTime().value().dividedBy(100);
        }
        lookWithin(job, wait);
    }

    private static void lookWithin(Draft job, Span wait) {
        job.agenda = job.agenda.noLaterThan(Deadline.STOPPED, job.now.plus(Comparators.max(wait, FIRST_PAUSE)));
    }
}
