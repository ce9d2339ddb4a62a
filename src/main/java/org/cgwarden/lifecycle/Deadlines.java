package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.model.Listing;
import org.cgwarden.model.Span;

/** Decides when a job is looked at next. */
final class Deadlines {
    private static final Span REPORT_WAIT = Span.millis(50);

    private static final Span SHORTEST_RETRY = Span.millis(1);
    private static final Span LONGEST_RETRY = Span.seconds(2);
    private static final Span SCHEDULER_CHECK = Span.seconds(30);
    private static final Span SHORTEST_IDLE_CHECK = Span.millis(100);

    /** Hooks that were waiting for an agent arrive well within this time. */
    private static final Span WAITING_HOOKS = Span.seconds(3);

    private Deadlines() {}

    static boolean isDue(Event event, Deadline deadline) {
        return event instanceof Event.Wake wake && wake.due().contains(deadline);
    }

    static void set(Draft job, Event event) {
        for (Deadline passed : event instanceof Event.Wake wake ? wake.due() : Set.<Deadline>of()) {
            // The step may have set it anew.
            if (Objects.equals(
                    job.agenda.deadlines().get(passed),
                    job.before.agenda().deadlines().get(passed))) {
                job.lookIn(passed, Span.UNLIMITED);
            }
        }
        boolean begins = job.isRunning() && (!job.before.isRunning() || event instanceof Event.Adopted);
        if (job.isRunning()) {
            job.meter = job.meter.widened(job.reach().size());
            watchTime(job, event, begins);
            if (job.hasScheduler()) {
                Suspensions.watch(job, event);
            }
            Sampling.set(job, event, begins);
            GpuSamples.set(job, event);
        }
        if (job.isRunning() || job.state == Job.State.DRAINING) {
            retry(job, event);
        }
        watchIdleness(job, event);
    }

    private static void watchTime(Draft job, Event event, boolean begins) {
        Span threshold = Verdicts.cpuThreshold(job);
        Span wall = Verdicts.wallDeadline(job);
        boolean cpuLeft = threshold.exceeds(job.meter.used());
        boolean wallLeft = wall.exceeds(job.seen.began());
        if (begins || job.seen.parts().contains(Snapshot.Part.CPU)) {
            boolean fresh = begins || (job.seen.cpu() != null && !job.meter.doubted());
            job.effects.add(new Effect.WatchCpu(
                    cpuLeft && fresh ? Insights.nextStop(job, threshold).minus(job.meter.used()) : Span.UNLIMITED,
                    job.reach()));
        }
        job.agenda = job.agenda.at(Deadline.WALL_LIMIT, wallLeft ? wall : Span.UNLIMITED);
        boolean wallDue = !wallLeft && !awaitsScheduler(job);
        if ((!cpuLeft || wallDue) && !job.agenda.has(Deadline.TIME_IS_UP)) {
            judgeAgain(job, event, !cpuLeft && threshold.exceeds(job.meter.confirmed()));
        }
    }

    private static boolean awaitsScheduler(Draft job) {
        return job.hasScheduler()
                && (!Suspensions.hasAskedSinceDeadline(job) || (job.seen.isStopped() && job.inquiry.doubt()));
    }

    /** A time limit seems reached, but has not ended the job. */
    private static void judgeAgain(Draft job, Event event, boolean readOnce) {
        boolean judged = isDue(event, Deadline.TIME_IS_UP) || isDue(event, Deadline.WALL_LIMIT);
        boolean unconfirmed = readOnce && job.seen.cpu() != null && !job.meter.doubted();
        if (!judged || unconfirmed) {
            job.lookIn(Deadline.TIME_IS_UP, Span.ZERO);
        } else if (job.seen.isPopulated() && job.pace.reportWaits() < Verdicts.MOST_REPORT_WAITS) {
            job.pace = job.pace.waited();
            job.lookIn(Deadline.TIME_IS_UP, REPORT_WAIT);
        }
    }

    /** After a reading that failed or was rejected, everything is read again until all of it can be. */
    private static void retry(Draft job, Event event) {
        String failure = job.seen.failure();
        Span since = job.pace.failingSince();
        if (failure == null && !(job.meter.doubted() && job.isRunning())) {
            job.pace = isDue(event, Deadline.RETRY) ? job.pace.failing(null) : job.pace;
        } else if (!job.agenda.has(Deadline.RETRY)) {
            if (since == null && failure != null) {
                job.logWarning(": {}; it is left alone while that is tried again", failure);
            }
            job.pace = job.pace.failing(since == null ? job.now : since);
            job.lookIn(
                    Deadline.RETRY,
                    since == null ? SHORTEST_RETRY : Comparators.min(job.now.minus(since), LONGEST_RETRY));
        }
    }

    /** Whether the job has been empty for too long, and its scheduler, if it has one, has said that it is over. */
    static boolean isAbandoned(Draft job, Event event) {
        if (event instanceof Event.Answered answered) {
            return answered.asked()
                    && answered.standing().listing() == Listing.GONE
                    && isIdle(job)
                    && !job.pace.activeAt().exceeds(job.agenda.since(Task.ASK_SCHEDULER));
        }
        return isDue(event, Deadline.IDLE) && !job.hasScheduler() && isIdle(job) && hasWaited(job);
    }

    private static void watchIdleness(Draft job, Event event) {
        if (!awaitsEpilog(job)) {
            job.lookIn(Deadline.IDLE, Span.UNLIMITED);
            return;
        }
        if (job.agenda.has(Deadline.IDLE)) {
            return;
        }
        Span interval = Comparators.max(patience(job).dividedBy(job.hasScheduler() ? 1 : 4), SHORTEST_IDLE_CHECK);
        if (isDue(event, Deadline.IDLE) && !isIdle(job)) {
            // It may stay in use until just before the next look.
            job.pace = job.pace.active(job.now.plus(job.hasScheduler() ? Span.ZERO : interval));
            job.marks.remove(Mark.UNSEEN);
        } else if (isDue(event, Deadline.IDLE)
                && job.hasScheduler()
                && (job.is(Mark.UNSEEN) || hasWaited(job))
                && !job.inquiry.notBefore().exceeds(job.now)) {
            job.ask(interval);
        }
        Span next = nextIdleLook(job, event, interval);
        // A scheduler's job may have ended while no agent ran, and then its epilog has given up.
        boolean soon = event instanceof Event.Adopted && job.hasScheduler();
        job.agenda = job.agenda.at(Deadline.IDLE, soon ? job.now.plus(WAITING_HOOKS) : next);
    }

    /** On a multiple of the interval, so that the agent wakes once for all its jobs; but a question keeps its jitter. */
    private static Span nextIdleLook(Draft job, Event event, Span interval) {
        if (!job.hasScheduler() || !isDue(event, Deadline.IDLE) || !isIdle(job)) {
            return interval.times(job.now.nanos() / interval.nanos() + 1);
        }
        Span jitter = interval.dividedBy(100)
                .times(Math.floorMod(job.before.facts().key().hex().hashCode(), 50));
        return Comparators.max(
                job.now.plus(SHORTEST_IDLE_CHECK),
                Comparators.max(job.pace.activeAt().plus(interval).plus(jitter), job.inquiry.notBefore()));
    }

    private static boolean awaitsEpilog(Draft job) {
        return job.is(Mark.AWAITS_EPILOG)
                && (job.isRunning() || job.state == Job.State.RECORDING || job.state == Job.State.CLOSED);
    }

    private static boolean isIdle(Draft job) {
        return awaitsEpilog(job)
                && (!job.isRunning()
                        || (job.changes == 0
                                && (job.hasScheduler() || !job.suspension.isCommanded())
                                && job.seen.isEmpty()
                                && job.commands.values().stream()
                                        .allMatch(command -> job.seen.isGone(command.launcher()))));
    }

    private static boolean hasWaited(Draft job) {
        return !patience(job).exceeds(job.now.minus(job.pace.activeAt()));
    }

    private static Span patience(Draft job) {
        Span configured = job.seen.node().abandonAfter();
        return job.hasScheduler() ? Comparators.min(configured, SCHEDULER_CHECK) : configured;
    }
}
