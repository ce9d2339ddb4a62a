package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.Objects;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.observe.Snapshot;
import org.cgwarden.observe.Snapshot.SchedulersCgroups;
import org.jspecify.annotations.Nullable;

/** Takes a snapshot's readings into a job. A reading that has failed or cannot be true is left out, and made again. */
final class Readings {
    private static final Span SHORTEST_RETRY = Span.millis(1);
    private static final Span LONGEST_RETRY = Span.seconds(2);
    private static final Span BETWEEN_STEPS = Home.HOOKS_WAIT.dividedBy(3);

    private Readings() {}

    static void take(Draft job) {
        Snapshot seen = job.seen;
        if (!job.isRunning() && job.state != State.DRAINING) {
            return;
        }
        if (seen.parts().contains(Snapshot.Part.CPU)) {
            takeCpu(job);
        }
        if (job.before.home().isInSchedulers() && !job.home.isInSchedulers()) {
            // The rest of the snapshot may show another attempt.
            return;
        }
        if (job.isRunning()) {
            if (seen.inForce() != null) {
                LimitChanges.takeInForce(job, seen.inForce());
            }
            Suspensions.read(job);
            Idleness.read(job);
            job.mark(Mark.MAY_HAVE_ENDED, job.is(Mark.MAY_HAVE_ENDED) && !seen.isPopulated());
        }
        boolean ranShort = seen.oom() != null && takeOom(job, seen.oom());
        job.observer.read(ranShort);
    }

    private static void takeCpu(Draft job) {
        Snapshot seen = job.seen;
        Span own = seen.cpu();
        SchedulersCgroups theirs = seen.schedulers();
        if (theirs == null || (own == null && (seen.failure() != null || seen.isRemoved()))) {
            return;
        }
        CpuMeter last = job.meter;
        // While a process is joining, the cgroups in which it was found are known to be this attempt's.
        if (hasLostTrack(job, theirs) && job.writes == 0) {
            letGo(job, own, theirs);
            theirs = SchedulersCgroups.NONE;
        }
        Span reading = own == null ? null : job.home.cpuTime(own, theirs, last.used());
        job.meter = last.offer(reading, seen.began(), job.now, job.reach().size());
        if (own != null && !job.meter.doubted()) {
            takeHome(job, theirs, job.home.counted(own, theirs, last.used()));
        } else if (!last.doubted()) {
            job.logWarning(
                    ": rejected a CPU reading ({}); the last good one was {}, {} ago",
                    reading == null
                            ? "not a number"
                            : "an impossible " + Decimals.rounded(reading.toSeconds(), 3) + " s",
                    last.used(),
                    job.now.minus(last.readAt()));
            job.warn(Warning.BAD_CPU_READING);
        }
    }

    private static void letGo(Draft job, @Nullable Span own, SchedulersCgroups theirs) {
        Span known = job.meter.used();
        Span rest = own == null ? null : job.home.cpuTime(own, SchedulersCgroups.NONE, known);
        // The total must now be split between cgwarden's cgroup and the scheduler's, which are gone. That needs a good
        // reading of cgwarden's own counter.
        if (job.meter.offer(rest, job.seen.began(), job.now, job.reach().size()).doubted()) {
            job.warn(Warning.PARTLY_SEEN);
        }
        job.home = job.home.lostTrack(Comparators.min(Objects.requireNonNullElse(own, Span.ZERO), known), known);
        job.steps = job.steps.holdingOom(null);
        if (job.seen.steps() != null && theirs.generation() != 0) {
            job.want(Task.FIND_STEPS);
        }
    }

    /**
     * Whether any cgroups that now lie in the place of the job's may be another attempt's. Warns if some were missed.
     */
    private static boolean hasLostTrack(Draft job, SchedulersCgroups theirs) {
        Snapshot.Steps heard = job.seen.steps();
        boolean missed = !job.steps.isListening()
                && job.home.hasMissed(theirs, job.now)
                && (heard == null || !heard.holdsFirst());
        if (missed) {
            job.warn(Warning.PARTLY_SEEN);
        }
        // Cgroups that have replaced the job's are let go. FIND_STEPS enters them if the prolog's mark still names this
        // attempt.
        boolean replaced = theirs.generation() == 0
                || (job.home.generation() != 0 && job.home.generation() != theirs.generation());
        return missed || (heard != null && job.home.isInSchedulers() && replaced);
    }

    private static void takeHome(Draft job, SchedulersCgroups theirs, Home next) {
        if (job.home.isReplacedBy(next) && next.schedulerHolds(Controller.MEMORY)) {
            job.oom = job.oom.inOtherCgroups();
            job.observer.inNewCgroups();
        }
        boolean atRest = theirs.generation() == 0 || (job.seen.isEmpty() && job.seen.hasFigures());
        job.home = atRest && job.writes == 0 ? next.atRest(job.seen.began().plus(job.hooksWait())) : next;
    }

    /** Whether this step has found new cgroups. Its OOM evidence may then come from the old ones, and is not used. */
    static boolean hasNewMemoryCgroup(Draft job) {
        return job.before.home().isReplacedBy(job.home) && job.home.schedulerHolds(Controller.MEMORY);
    }

    /** Returns whether the job's memory has run out since the last look. */
    private static boolean takeOom(Draft job, OomEvidence evidence) {
        if (hasNewMemoryCgroup(job)) {
            if (job.oom.total() == 0 && Objects.requireNonNullElse(evidence.kills(), 0L) > 0) {
                job.marks.add(Mark.MAY_HAVE_MISSED_KILLS);
            }
            return false;
        }
        OomLedger last = job.oom;
        if (last.isNews(evidence) && StepRules.holdsBackOom(job)) {
            return false;
        }
        job.steps = job.steps.holdingOom(null);
        Span listeningSince = job.seen.listeningSince();
        job.oomKill = job.isRunning() ? last.causeOfNewKill(evidence, listeningSince, job.now) : null;
        job.oom = last.after(evidence, job.oomKill, job.seen);
        if (!job.isRunning()) {
            return false;
        }
        job.agenda = job.agenda.at(Deadline.OOM_KILL, job.oom.nextLook(evidence, listeningSince));
        if (job.oomKill != null && job.before.onOom() == OnOom.PROCESS) {
            job.log(
                    ": the kernel killed a process ({}); the job goes on",
                    job.oomKill.reason().word());
            job.effects.add(new Effect.TellLoss(job.oomKill));
        }
        if (last.isNews(evidence)) {
            job.observer.ranShort(last.lookedAt(), last.total());
        }
        return last.isNews(evidence);
    }

    /**
     * A task or command of the job has ended. Its hook or launcher waits for an answer, so the scheduler has not
     * removed its cgroups yet.
     */
    static void noteTaskEnd(Draft job) {
        if (job.home.isInSchedulers() && job.isLive()) {
            boolean read = job.seen.hasFigures() && job.hasGoodCpuReading();
            job.home = read ? job.home.atRest(job.seen.began().plus(job.hooksWait())) : job.home.atWork();
            job.mark(
                    Mark.MAY_HAVE_MISSED_KILLS,
                    job.is(Mark.MAY_HAVE_MISSED_KILLS) || (!read && countsKillsByStep(job)));
            job.saveFigures();
        } else if (job.isRunning()
                && job.home.isBetweenCgroups()
                && (job.meter.used().nanos() == 0 || job.seen.steps() != null)) {
            // The task never showed where its cgroups are.
            job.warn(Warning.PARTLY_SEEN);
        }
    }

    /** A step may have come and gone without its hooks, inside cgroups that are still there. */
    static void noteMissedStep(Draft job) {
        if (countsKillsByStep(job)) {
            job.marks.add(Mark.MAY_HAVE_MISSED_KILLS);
            // Where the scheduler counts no CPU time, only a process that has joined is counted.
            if (!job.home.schedulerHolds(Controller.CPUACCT)) {
                job.warn(Warning.PARTLY_SEEN);
            }
        }
    }

    /** On cgroup v1 a job's count of OOM kills leaves out those of its steps, whose counts go with their cgroups. */
    private static boolean countsKillsByStep(Draft job) {
        return job.home.schedulerHolds(Controller.MEMORY) && !job.home.schedulerHolds(Controller.UNIFIED);
    }

    static void watch(Draft job) {
        if (job.isRunning()
                && !job.steps.isListening()
                && job.home.isBetweenSteps(job.now)
                && !job.agenda.has(Deadline.BETWEEN_STEPS)) {
            job.lookIn(Deadline.BETWEEN_STEPS, BETWEEN_STEPS);
        }
        if (job.isRunning() || job.state == State.DRAINING) {
            retry(job);
        }
    }

    /**
     * After a reading that failed or was rejected, all parts are read again, ever less often, until all readings are
     * good.
     */
    private static void retry(Draft job) {
        String failure = job.seen.failure();
        Span since = job.waits.failingSince();
        if (failure == null && !job.meter.doubted()) {
            job.waits = job.due.contains(Deadline.RETRY) ? job.waits.failing(null) : job.waits;
        } else if (!job.agenda.has(Deadline.RETRY)) {
            if (since == null && failure != null) {
                job.logWarning(": {}; it is left alone while that is tried again", failure);
            }
            job.waits = job.waits.failing(since == null ? job.now : since);
            job.lookIn(
                    Deadline.RETRY,
                    since == null ? SHORTEST_RETRY : Comparators.min(job.now.minus(since), LONGEST_RETRY));
        }
    }
}
