package org.cgwarden.lifecycle;

import java.util.stream.Stream;
import org.cgwarden.lifecycle.Event.TakenOver.From;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.observe.Snapshot;

/** How a job comes to run under this agent: it is started, or taken over from an earlier agent. */
final class Starts {
    /**
     * After an outage this short, the record may give the agent's return as the time at which the job, or its
     * suspension, ended.
     */
    private static final Span SHORT_OUTAGE = Span.seconds(10);

    private Starts() {}

    static void begin(Draft job) {
        job.want(Task.CREATE);
    }

    static void advance(Draft job) {
        if (job.agenda.has(Task.CREATE)) {
            return;
        }
        if (job.isSaved()) {
            job.state = State.RUNNING;
            job.observer.begin();
            job.log(
                    " of {} starts{} with memory {}, CPU time {}",
                    Text.printable(job.facts.user()),
                    job.cpus == null ? "" : " on CPUs " + job.cpus,
                    job.limits.memory().value(),
                    job.limits.cpuTime().value());
        } else if (job.agenda.hasFailed(Task.SAVE_SPARE)) {
            reject(job, Refusal.ofNode("cannot save the job's state: free some space in agent.state-dir"));
        }
    }

    static void withdraw(Draft job) {
        reject(job, Refusal.ofNode("whoever asked for it has stopped waiting"));
    }

    static void reject(Draft job, RuntimeException cause) {
        job.state = State.REJECTED;
        job.marks.remove(Mark.AWAITS_EPILOG);
        job.logWarning(" cannot start: {}", String.valueOf(cause.getMessage()));
        job.rejection = cause;
    }

    static void takeOver(Draft job, Event.TakenOver event) {
        job.marks.remove(Mark.UNCHECKED);
        job.marks.add(Mark.NOT_SEEN_IN_USE);
        job.waits = job.waits.active(job.now);
        job.mark(Mark.STAND_IN, event.from() == From.UNREAD_STATE);
        if (event.from() == From.LOST_STATE_OF_ENDED_JOB) {
            // The job may have its record already, so a command that joined it now would never be counted.
            job.claim = new Verdicts.Claim(Verdict.of(Reason.ABANDONED, "how it ended was lost with its state"), null);
        }
        if (event.from() == From.LOST_STATE || event.from() == From.LOST_STATE_OF_ENDED_JOB) {
            job.logWarning(": {}", Warning.STATE_LOST);
            job.saveFigures();
        }
        // A record is written only after its verdict is saved. But the state that held the verdict may have been lost.
        job.mark(
                Mark.MAY_BE_RECORDED,
                !job.isRunning() || event.doubtful() || job.seen.isRemoved() || job.before.hasLostItsState());
        if (event.from() == From.EARLIER_BOOT) {
            Endings.afterReboot(job);
        } else if (job.isRunning()) {
            resume(job, event.outage());
        } else if (job.state == State.DRAINING) {
            Endings.resumeDrain(job);
        }
    }

    private static void resume(Draft job, Span outage) {
        CommandRules.noteUnreported(job);
        job.observer.takeOver(
                job.facts.key(), job.commands.values().stream().flatMap(command -> Stream.ofNullable(command.child())));
        boolean lostTrack = job.before.home().isInSchedulers() && !job.home.isInSchedulers();
        if (outage.exceeds(SHORT_OUTAGE)
                && !job.before.hasLostItsState()
                && (!job.seen.isPopulated() || job.seen.isRemoved() || lostTrack)) {
            job.marks.add(Mark.MAY_HAVE_ENDED);
        }
        if (outage.exceeds(job.hooksWait())) {
            noteMissedHooks(job);
        }
        Suspensions.takeOver(job, outage.exceeds(SHORT_OUTAGE));
    }

    /**
     * The outage was long enough for a hook to give up. Its process may then have run outside the job, or its step
     * ended unread.
     */
    private static void noteMissedHooks(Draft job) {
        Snapshot.Steps heard = job.seen.steps();
        boolean neverEntered =
                !job.home.isInSchedulers() && job.meter.used().equals(Span.ZERO) && !job.seen.isPopulated();
        if (job.hasScheduler() && neverEntered && (heard == null || !heard.holdsFirst())) {
            job.warn(Warning.PARTLY_SEEN);
        }
        Readings.noteMissedStep(job);
        // The job's cgroups have not been found yet. They may be on cgroup v1, where a step's kills go with the step.
        if (heard != null && job.home.isBetweenCgroups()) {
            job.marks.add(Mark.MAY_HAVE_MISSED_KILLS);
        }
    }

    static void relieve(Draft job) {
        job.state = State.GONE;
        job.agenda = Agenda.NONE;
    }
}
