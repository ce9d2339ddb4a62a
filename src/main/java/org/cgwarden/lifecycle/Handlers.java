package org.cgwarden.lifecycle;

import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Warning;
import org.cgwarden.observe.Inspection;

/** The one handler of each event. A step calls it once the snapshot's readings have been taken in. */
final class Handlers {
    private static final Map<Class<?>, BiConsumer<Draft, Event>> BY_EVENT = Map.ofEntries(
            on(Event.Start.class, (job, start) -> Starts.begin(job)),
            on(Event.Withdrawn.class, (job, withdrawn) -> Starts.withdraw(job)),
            on(Event.TakenOver.class, Starts::takeOver),
            on(Event.Relieved.class, (job, relieved) -> Starts.relieve(job)),
            on(Event.Leaving.class, (job, leaving) -> job.saveFigures()),
            on(Event.Look.class, (job, look) -> {}),
            on(Event.Wake.class, Handlers::wake),
            on(Event.Join.class, Joins::admit),
            on(Event.Joined.class, Joins::finish),
            on(Event.StepsFound.class, StepRules::take),
            on(Event.TaskEnded.class, Handlers::endTask),
            on(Event.LeftRunning.class, (job, left) -> job.observer.scriptEnded(left.processes())),
            on(Event.Update.class, LimitChanges::checkUpdate),
            on(Event.Updated.class, LimitChanges::finishUpdate),
            on(Event.Rebind.class, LimitChanges::rebind),
            on(Event.Exited.class, CommandRules::takeReport),
            on(Event.Epilog.class, Attempts::takeEpilog),
            on(Event.Stop.class, Endings::stop),
            on(Event.Superseded.class, (job, superseded) -> Attempts.supersede(job)),
            on(Event.Suspend.class, (job, suspend) -> Suspensions.command(job, true)),
            on(Event.Resume.class, (job, resume) -> Suspensions.command(job, false)),
            on(Event.Answered.class, Handlers::takeAnswer),
            on(Event.Crowded.class, Suspensions::makeRoom),
            on(Event.Probed.class, Idleness::takeProbe),
            on(Event.Inspected.class, Handlers::takeFinding),
            on(Event.Appended.class, Cleanup::close),
            on(Event.Done.class, Handlers::takeSuccess),
            on(Event.Failed.class, Handlers::takeFailure));

    private Handlers() {}

    private static <E extends Event> Map.Entry<Class<?>, BiConsumer<Draft, Event>> on(
            Class<E> type, BiConsumer<Draft, E> handler) {
        return Map.entry(type, (job, event) -> handler.accept(job, type.cast(event)));
    }

    static BiConsumer<Draft, Event> of(Class<?> event) {
        return Objects.requireNonNull(BY_EVENT.get(event));
    }

    private static void endTask(Draft job, Event.TaskEnded ended) {
        if (job.isRunning()) {
            Joins.remarkOn(job, ended.options());
        }
        Readings.noteTaskEnd(job);
    }

    private static void wake(Draft job, Event.Wake wake) {
        for (Deadline deadline : wake.deadlines()) {
            job.due.add(deadline);
            // Clear the deadline, unless this step's readings have just set it to a new time.
            if (Objects.equals(
                    job.agenda.deadlines().get(deadline),
                    job.before.agenda().deadlines().get(deadline))) {
                job.lookIn(deadline, Span.UNLIMITED);
            }
        }
        if (job.isRunning() && job.due.contains(Deadline.IDLE)) {
            Idleness.read(job);
        }
        wake.looks().forEach(job.observer::take);
        StepRules.wake(job);
        if (job.due.contains(Deadline.EPILOG_OVERDUE)) {
            Abandonment.check(job);
        }
    }

    private static void takeAnswer(Draft job, Event.Answered answered) {
        if (answered.asked()) {
            Abandonment.takeAnswer(job, answered.schedulerStatus());
            job.queries = job.queries.heard(job.agenda.since(Task.ASK_SCHEDULER));
            job.finish(Task.ASK_SCHEDULER);
        }
        Suspensions.takeWord(job, answered.schedulerStatus());
    }

    private static void takeFinding(Draft job, Event.Inspected inspected) {
        job.finish(inspected.task());
        if (job.isLive() && job.observer.take(inspected.finding()) && !job.sparesProcesses()) {
            job.warn(Warning.ESCAPED);
        }
        if (job.isRunning() && inspected.finding() instanceof Inspection.GpuReadings found) {
            Idleness.takeGpus(job, found.byDevice());
        } else if (job.isRunning() && inspected.finding() instanceof Inspection.Processes found) {
            Joins.takeFirstProcess(job, found.census().first());
        }
    }

    private static void takeSuccess(Draft job, Event.Done done) {
        job.finish(done.task());
        switch (done.task()) {
            // The state is saved after the cgroups are made. If the agent dies in between, the next agent removes the
            // cgroups, since no caller has been told of the job.
            case CREATE -> job.saveFigures();
            case SAVE, SAVE_SPARE -> job.saved = Math.max(job.saved, done.revision());
            case BIND -> job.mark(Mark.SCATTERED, job.is(Mark.SCATTERED) && job.agenda.has(Task.BIND));
            case FREEZE -> Suspensions.finishCommand(job);
            case DELETE_STATE -> job.marks.add(Mark.STATE_DELETED);
            case REMOVE_CGROUPS -> job.marks.add(Mark.CGROUPS_REMOVED);
            default -> {}
        }
    }

    private static void takeFailure(Draft job, Event.Failed failed) {
        if (failed.task() == Task.BIND && job.isRunning() && !job.agenda.isTroubled(Task.BIND)) {
            job.logWarning(": {}; trying on", String.valueOf(failed.cause().getMessage()));
        }
        job.agenda = job.agenda.failed(failed.task(), job.now);
        if (failed.task() == Task.CREATE) {
            Starts.reject(job, failed.cause());
        }
    }
}
