package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.observe.Inspection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When a job's state is saved, and what waits for that. */
class SavingTest {
    private final Scene scene = new Scene();

    private void fail(Task task) {
        scene.send(new Event.Failed(task, new IllegalStateException("no space")));
    }

    private void killAndSave() {
        scene.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        scene.finish(Task.SAVE);
        scene.begun.clear();
    }

    @Test
    void aStateIsUnsavedFromWhenItsSaveHasFailedAndUntilEitherPlaceTakesIt() {
        scene.at(1);
        scene.send(new Event.Leaving());
        assertThat(scene.job.unsavedSince()).isEqualTo(Span.UNLIMITED);

        scene.at(2);
        fail(Task.SAVE);
        assertThat(scene.job.unsavedSince()).isEqualTo(scene.now);

        scene.finish(Task.SAVE_SPARE);
        assertThat(scene.job.unsavedSince()).isEqualTo(Span.UNLIMITED);
    }

    @Test
    void theSpareIsNotTriedAgainOnceTheStateDirectoryWorks() {
        scene.send(new Event.Leaving());
        fail(Task.SAVE);
        fail(Task.SAVE_SPARE);
        scene.begun.clear();

        scene.finish(Task.SAVE);
        scene.at(5);
        scene.look();

        assertThat(scene.begun).doesNotContain(Task.SAVE_SPARE);
    }

    @Test
    void aRecordIsSavedBeforeItIsWrittenAndALaterAgentWritesTheSameOne() {
        killAndSave();
        scene.exit();
        scene.finish(Task.EMPTY);
        scene.send(new Event.Inspected(Task.FIND_ESCAPES, new Inspection.Escapes(false, scene.now)));
        JobRecord made = scene.record();
        assertThat(scene.begun).contains(Task.SAVE).doesNotContain(Task.APPEND);

        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(60));

        assertThat(scene.begun).contains(Task.APPEND);
        assertThat(scene.record()).isEqualTo(made);
        assertThat(scene.job.isLive()).isFalse();
    }

    @Test
    void aLaterAgentKnowsThatAJobIsStuckAndStillHoldsItsCpus() {
        killAndSave();

        scene.reach(Deadline.STUCK);
        assertThat(scene.begun).contains(Task.SAVE);

        scene.takeOver();
        assertThat(scene.record().phase()).isEqualTo(Phase.STUCK);
        assertThat(scene.job.isLive()).isTrue();
    }

    @Test
    void aJobThatWaitsForItsEpilogSavesThatItsRecordIsWrittenBeforeACallerIsAnswered() {
        Scene waiting = Scene.prologued(null, new Home.Owned());
        waiting.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        waiting.work(Task.APPEND);
        waiting.begun.clear();

        waiting.send(new Event.Appended(waiting.record(), false));
        assertThat(waiting.begun).contains(Task.SAVE);
        assertThat(waiting.job.isSettled()).isFalse();

        waiting.finish(Task.SAVE);
        assertThat(waiting.job.isSettled()).isTrue();
    }

    @Test
    void aJobThatHasLostItsStateIsLoggedAndGetsANewOneAtOnce() {
        scene.takeOver(Event.TakenOver.From.LOST_STATE, Span.ZERO);

        assertThat(scene.begun).contains(Task.SAVE);
        assertThat(scene.log()).contains("WARN: " + Warning.STATE_LOST);
    }

    @Test
    void aStandInLeavesWithoutTouchingTheStateOrTheCgroups() {
        scene.takeOver(Event.TakenOver.From.UNREAD_STATE, Span.ZERO);

        scene.send(new Event.Leaving());
        scene.send(new Event.Relieved());

        assertThat(scene.job.state()).isEqualTo(Job.State.GONE);
        assertThat(scene.begun).isEmpty();
    }

    @Test
    void aSaveThatFailedDoesNotHoldUpTheRemovalOfAStartThatWasWithdrawn() {
        Scene starting = new Scene(Mode.ENFORCE, OnOom.JOB, null, Scene.Stage.CREATED);
        starting.send(new Event.Failed(Task.SAVE, new IllegalStateException("no space")));

        starting.send(new Event.Withdrawn());
        starting.work();

        assertThat(starting.job.state()).isEqualTo(Job.State.GONE);
    }

    @Test
    void aJobWhoseCgroupsCannotBeMadeIsRefusedForThatCauseAndNeverSaved() {
        scene.job = scene.job.toState("boot", scene.now).toNewJob();
        scene.send(new Event.Start());
        RuntimeException cause = new IllegalStateException("read-only file system");

        Lifecycle.Step step = Lifecycle.step(scene.job, new Event.Failed(Task.CREATE, cause), scene.snapshot());

        assertThat(step.rejection()).isSameAs(cause);
        assertThat(step.job().state()).isEqualTo(Job.State.REJECTED);
        assertThat(step.effects()).doesNotContain(new Effect.Begin(Task.SAVE));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aNewJobsStateSaysWhetherItsCallerChoseItsCpus(boolean chosen) {
        Job job = scene.job;
        JobState.Placement place = new JobState.Placement(CpuSet.of(0), chosen, Gpus.NONE, new Home.Owned());

        JobState state = JobState.initial(job.facts(), job.limits(), job.treatment(), place, null, "boot", scene.now);

        assertThat(state.marks().contains(Job.Mark.CPUS_CHOSEN)).isEqualTo(chosen);
    }
}
