package org.cgwarden.lifecycle;

import java.util.Objects;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;

/**
 * Writes an ended job's record, deletes its state and removes its cgroups, in the order that makes a crash harmless.
 */
final class Cleanup {
    /** Whoever removes a job's cgroups from outside gets this long to finish undisturbed. */
    private static final Span OTHERS_REMOVAL = Span.seconds(2);

    private Cleanup() {}

    /** Stops waiting for the job's epilog, so that a new attempt may have the job's id. */
    static void releaseId(Draft job) {
        if (job.marks.remove(Mark.AWAITS_EPILOG)) {
            job.drop(Task.ASK_SCHEDULER);
        }
    }

    static void close(Draft job, Event.Appended appended) {
        job.finish(Task.APPEND);
        job.state = State.CLOSED;
        job.ending = Objects.requireNonNull(job.ending).with(appended.record().withFacts(job.facts));
        if (job.is(Mark.MAY_BE_RECORDED) && !appended.already()) {
            job.want(Task.ANNOUNCE);
        }
    }

    /** Begins the next task of the clean-up, once the task before it is done or troubled. */
    static void advance(Draft job) {
        // The verdict is saved first. Otherwise the next agent would not search the history for the job's record, and
        // would write a second record.
        if (job.state != State.REJECTED && !job.isSaved()) {
            return;
        }
        if (job.state == State.RECORDING) {
            job.wantOnce(Task.APPEND);
        } else if (!job.is(Mark.AWAITS_EPILOG) && !job.is(Mark.STATE_DELETED)) {
            job.drop(Task.CREATE, Task.SAVE, Task.SAVE_SPARE);
            // Wait for any save that still runs, or it would write the deleted file again.
            if (Stream.of(Task.CREATE, Task.SAVE, Task.SAVE_SPARE).noneMatch(job.agenda::has)) {
                job.wantOnce(Task.DELETE_STATE);
            }
        }
        removeCgroups(job);
        if (job.is(Mark.STATE_DELETED) && job.agenda.tasks().isEmpty()) {
            job.state = State.GONE;
        }
    }

    private static void removeCgroups(Draft job) {
        // The cgroups go last. A later agent that found a running job's state without its cgroups would report that
        // they were removed from outside.
        boolean waits = job.state == State.REJECTED
                ? !job.is(Mark.STATE_DELETED)
                : job.agenda.awaits(Task.APPEND) || job.agenda.awaits(Task.DELETE_STATE);
        if (!waits && !job.is(Mark.CGROUPS_REMOVED) && !job.agenda.has(Task.REMOVE_CGROUPS)) {
            boolean lost = job.ending != null && job.ending.verdict().reason() == Reason.LOST;
            job.wantIn(Task.REMOVE_CGROUPS, lost ? OTHERS_REMOVAL : Span.ZERO);
        }
        if (job.agenda.isTroubled(Task.REMOVE_CGROUPS)
                && job.now.minus(job.agenda.since(Task.REMOVE_CGROUPS)).exceeds(Endings.STUCK_AFTER)
                && job.marks.add(Mark.STUCK)) {
            job.logWarning(" has ended, but its cgroups are still in use; trying on");
        }
    }
}
