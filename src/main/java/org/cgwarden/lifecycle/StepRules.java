package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.Objects;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.Warning;
import org.cgwarden.observe.Snapshot;

/**
 * Follows a job into the cgroups that its scheduler makes for each step. This applies where the kernel tells the agent
 * of new cgroups.
 */
final class StepRules {
    private static final Span LONGEST_HOLD = Span.millis(250);
    private static final Span SHORTEST_PAUSE = Span.millis(2);
    private static final Span LONGEST_PAUSE = Span.seconds(2);

    private StepRules() {}

    /** Takes in the news of the job's steps. Called before the snapshot's readings are taken in. */
    static void hear(Draft job) {
        Snapshot.Steps heard = job.seen.steps();
        if (heard == null || job.state == State.REJECTED) {
            return;
        }
        if (job.state == State.PREPARING) {
            job.steps = job.steps.counting(0);
        } else if (heard.stirs() != job.steps.stirs()) {
            job.steps = job.steps.stirred(heard.stirs());
            Idleness.noteArrival(job);
            job.want(Task.FIND_STEPS);
        }
        long counted = Math.max(0, job.steps.counted());
        if (job.isLive() && heard.gone() > counted) {
            job.warn(Warning.PARTLY_SEEN);
        } else if (job.isLive() && heard.removed() > counted) {
            Readings.noteMissedStep(job);
            if (job.home.isInSchedulers() && !job.seen.parts().containsAll(Snapshot.Part.FIGURES)) {
                job.lookIn(Deadline.STEP_CHANGED, Span.ZERO);
            }
        }
    }

    /** Notes which steps' ends the job's figures now include. Called after the snapshot's readings are taken in. */
    static void count(Draft job) {
        Snapshot.Steps heard = job.seen.steps();
        Snapshot.SchedulersCgroups theirs = job.seen.schedulers();
        if (heard != null && theirs != null && job.hasGoodCpuReading()) {
            boolean whole = job.seen.hasFigures()
                    && job.steps.oomHeldSince() == null
                    && theirs.generation() != 0
                    && theirs.generation() == job.home.generation();
            job.steps = job.steps.counting(whole ? heard.ended() : 0);
        }
    }

    /**
     * Whether the agent must wait a moment before it acts on an OOM kill. A new step's variables may ask that the job
     * outlive such a kill.
     */
    static boolean holdsBackOom(Draft job) {
        if (!job.isRunning() || job.treatment.onOomFixed() || job.isAudited() || job.seen.isEmpty()) {
            return false;
        }
        if (job.steps.oomHeldSince() == null
                && (job.steps.startingSince() != null || job.agenda.has(Task.FIND_STEPS))) {
            job.steps = job.steps.holdingOom(job.now);
            job.want(Task.FIND_STEPS);
            job.lookIn(Deadline.OOM_KILL, LONGEST_HOLD);
        }
        Span since = job.steps.oomHeldSince();
        return since != null
                && job.agenda.has(Task.FIND_STEPS)
                && since.plus(LONGEST_HOLD).exceeds(job.now);
    }

    static void take(Draft job, Event.StepsFound found) {
        job.finish(Task.FIND_STEPS);
        Span since = Objects.requireNonNullElse(job.steps.startingSince(), job.now);
        job.steps = job.steps.starting(found.starting() ? since : null);
        Span pause = Comparators.min(SHORTEST_PAUSE.plus(job.now.minus(since).dividedBy(2)), LONGEST_PAUSE);
        job.lookIn(Deadline.STEP_STARTING, found.starting() ? pause : Span.UNLIMITED);
        if (!job.isRunning() && job.state != State.DRAINING) {
            return;
        }
        Joins.takeOptions(job, found.options());
        if (!found.where().directories().isEmpty() && found.generation() != 0) {
            enter(job, found);
        }
        // While tasks are still being started, another search is on its way.
        boolean settled = !job.agenda.has(Task.FIND_STEPS) && (!found.starting() || job.steps.oomHeldSince() != null);
        // On cgroup v1, the OOM kills of a step that has ended must be read before the scheduler removes its cgroup.
        boolean due = settled || hasUnreadEnd(job) || !job.before.home().isInSchedulers();
        if (job.home.isInSchedulers() && due) {
            job.lookIn(Deadline.STEP_CHANGED, Span.ZERO);
        }
    }

    private static void enter(Draft job, Event.StepsFound found) {
        if (!job.home.isInSchedulers()) {
            boolean mayHaveBeenRead = job.oom.knownKills() > 0 && job.has(Warning.Kind.PARTLY_SEEN);
            Joins.enterSchedulers(job, found.where());
            job.home = job.home.inGeneration(found.generation());
            // These cgroups hold only this attempt. They have never been read, unless the job has lost track of them.
            if (found.where().has(Controller.MEMORY)) {
                job.oom = mayHaveBeenRead ? job.oom : job.oom.inNewCgroups();
                job.observer.inNewCgroups();
            }
            if (job.state == State.DRAINING) {
                job.want(Task.EMPTY);
            }
        }
        // Where the scheduler counts no CPU time, a process is counted only from when the agent has moved it.
        if ((found.late() || job.is(Mark.MAY_HAVE_MISSED_KILLS))
                && !found.where().has(Controller.CPUACCT)) {
            job.warn(Warning.PARTLY_SEEN);
        }
        Snapshot.Steps heard = job.seen.steps();
        job.mark(Mark.MAY_HAVE_ENDED, job.is(Mark.MAY_HAVE_ENDED) && (heard == null || !heard.running()));
        job.marks.remove(Mark.NOT_SEEN_IN_USE);
        job.waits = job.waits.active(job.now);
        job.observer.joined(false, job.writes == 0);
    }

    /** Whether a job that is about to be recorded has a step whose cgroups it never entered. */
    static boolean hasUnreadStep(Draft job) {
        Snapshot.Steps heard = job.seen.steps();
        return heard != null && job.home.isBetweenCgroups() && (heard.running() || hasUnreadEnd(job));
    }

    private static boolean hasUnreadEnd(Draft job) {
        Snapshot.Steps heard = job.seen.steps();
        return heard != null && heard.ended() > Math.max(0, job.steps.counted());
    }

    static void wake(Draft job) {
        if (job.due.contains(Deadline.STEP_STARTING)) {
            job.want(Task.FIND_STEPS);
        }
        if (job.due.contains(Deadline.STEP_CHANGED) && job.isRunning()) {
            LimitChanges.takeSchedulers(job);
        }
    }

    /**
     * Stops searching for the steps of a job that has ended. After a kill the search goes on until the epilog, so that
     * later steps are killed too.
     */
    static void dropIfOver(Draft job) {
        boolean closed = job.ending != null && job.ending.verdict().reason().isKill() && !job.sparesProcesses();
        if (job.ending != null && !(closed && job.is(Mark.AWAITS_EPILOG))) {
            job.drop(Task.FIND_STEPS);
            job.lookIn(Deadline.STEP_STARTING, Span.UNLIMITED);
        }
    }
}
