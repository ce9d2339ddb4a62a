package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.observe.Inspection;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** From a verdict to the last trace of a job, and when its callers may be answered on the way. */
class EndingsTest {
    private static final Origin SLURM = new Origin(Scheduler.SLURM, new JobId("7"), true, null, null, Map.of());
    private static final Event KILL = new Event.Stop(Verdict.of(Reason.KILLED));

    private Scene scene = new Scene();

    private void complete() {
        scene.exit();
        scene.report(Scene.LAUNCHER.pid(), 0, 0);
    }

    private void fail(Task task) {
        scene.send(new Event.Failed(task, new IllegalStateException("it fails")));
    }

    private void wake() {
        scene.now = scene.job.wakeAt();
        scene.send(scene.job.wake(scene.now));
    }

    @Test
    void theRecordFollowsTheSavedVerdictAndTheStateGoesBeforeTheCgroups() {
        complete();
        assertThat(scene.job.isQuietlyOver()).isFalse();
        scene.work(Task.APPEND);
        assertThat(List.of(scene.job.isQuietlyOver(), scene.job.isSettled(), scene.job.isOpen()))
                .containsExactly(true, false, false);

        scene.work();

        assertThat(scene.begun)
                .containsSubsequence(Task.SAVE, Task.APPEND, Task.DELETE_STATE, Task.REMOVE_CGROUPS)
                .containsOnlyOnce(Task.ANNOUNCE)
                .doesNotContain(Task.EMPTY, Task.TELL_SCHEDULER);
        assertThat(scene.job.state()).isEqualTo(Job.State.GONE);
        assertThat(scene.log()).containsExactly("INFO of ada starts on CPUs 0 with memory 64 MiB, CPU time 5 s");
    }

    @Test
    void aProcessThatOutlivesItsJobHasEscapedAndItsLauncherIsTold() {
        scene.at(1);
        scene.send(KILL);
        scene.work(Task.FIND_ESCAPES);
        assertThat(scene.job.state()).isEqualTo(Job.State.DRAINING);

        scene.send(new Event.Inspected(Task.FIND_ESCAPES, new Inspection.Escapes(true, scene.now)));

        assertThat(scene.record().warnings()).containsExactly(Warning.ESCAPED);
    }

    @Test
    void aKillsRecordWaitsForItsCensusAndItsSchedulerIsTold() {
        scene = new Scene(Mode.ENFORCE, OnOom.JOB, SLURM);
        scene.at(1);
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();
        scene.work(Task.CENSUS);
        assertThat(scene.job.state()).isEqualTo(Job.State.DRAINING);

        scene.work(Task.TELL_SCHEDULER);

        assertThat(scene.job.isSettled()).isFalse();
        assertThat(scene.record().usage().insight().timeline().points())
                .last()
                .extracting(Timeline.Point::memory)
                .isEqualTo(Size.mebibytes(64));
        scene.finish(Task.TELL_SCHEDULER);
        assertThat(scene.job.isSettled()).isTrue();
    }

    @Test
    void theLastFiguresAreReadAfterAStepThatDidNotLook() {
        scene.send(KILL);
        scene.parts = Set.of();
        scene.work();
        assertThat(scene.until(Deadline.RETRY)).isEqualTo(Span.ZERO);

        scene.parts = Snapshot.Part.ALL;
        scene.reach(Deadline.RETRY);
        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        assertThat(scene.record().warnings()).isEmpty();
    }

    @Test
    void aJobThatWillNotEmptyIsToldOfOnceAndItsCallersAreAnswered() {
        scene.send(KILL);
        scene.work(Task.EMPTY);
        assertThat(scene.job.isSettled()).isFalse();

        scene.reach(Deadline.STUCK);
        assertThat(scene.job.isSettled()).as("before the save").isFalse();
        scene.work(Task.EMPTY);
        scene.takeOver();
        scene.reach(Deadline.STUCK);

        assertThat(scene.job.isSettled()).isTrue();
        assertThat(scene.record().phase()).isEqualTo(Phase.STUCK);
        assertThat(scene.effects).filteredOn(Effect.TellStuck.class::isInstance).hasSize(1);
        assertThat(scene.log()).contains("WARN is stuck: it keeps its CPUs until its last process is gone");
        assertThat(scene.begun).contains(Task.EMPTY);
    }

    @Test
    void whoeverRemovesAJobsCgroupsIsLeftToFinishAndItsTotalsAreUnknown() {
        scene.exists = false;
        scene.cpu = null;
        scene.look();
        scene.work();
        assertThat(scene.verdict().reason()).isEqualTo(Reason.LOST);
        assertThat(scene.job.sparesProcesses()).isTrue();
        assertThat(scene.record().warnings()).containsExactly(Warning.PARTLY_SEEN);

        assertThat(scene.job.wakeAt()).isEqualTo(scene.now.plus(Span.seconds(2)));
    }

    @Test
    void cgroupsThatStayInUseAreLoggedOnceAfterThreeSeconds() {
        complete();
        scene.work(Task.REMOVE_CGROUPS);
        for (int second = 1; second <= 5; second++) {
            scene.at(second);
            fail(Task.REMOVE_CGROUPS);
            assertThat(scene.job.is(Job.Mark.STUCK)).isEqualTo(second > 3);
        }

        assertThat(scene.log()).containsOnlyOnce("WARN has ended, but its cgroups are still in use; trying on");
    }

    @Test
    void aSaveThatFailsGoesToTheSpareAndACallerWaitsUntilBothHaveFailed() {
        scene.send(new Event.Leaving());
        long revision = scene.job.revision();
        fail(Task.SAVE);
        assertThat(scene.begun).containsExactly(Task.SAVE, Task.SAVE_SPARE);
        assertThat(scene.job.hasTriedToSave(revision)).isFalse();

        fail(Task.SAVE_SPARE);
        assertThat(scene.job.hasTriedToSave(revision)).isTrue();

        wake();
        scene.work(Task.SAVE_SPARE);
        scene.finish(Task.SAVE_SPARE);
        assertThat(scene.job.agenda().tasks()).isEmpty();
    }

    @Test
    void aStartThatFailsIsAnsweredOnceItsRemainsAreGone() {
        scene = new Scene(Mode.ENFORCE, OnOom.JOB, null, Scene.Stage.CREATED);
        assertThat(scene.job.isSettled()).isFalse();
        scene.send(new Event.Withdrawn());
        scene.work(Task.DELETE_STATE);
        assertThat(scene.job.isSettled()).isFalse();
        scene.work(Task.REMOVE_CGROUPS);
        assertThat(scene.job.isSettled()).isFalse();

        assertThat(scene.log()).containsExactly("WARN cannot start: whoever asked for it has stopped waiting");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRecordThatAnEarlierAgentWroteIsNotAnnouncedAgain(boolean already) {
        complete();
        scene.work(Task.APPEND);
        scene.takeOver();
        assertThat(scene.begun).containsExactly(Task.APPEND);

        scene.send(new Event.Appended(scene.record(), already));

        assertThat(scene.begun.contains(Task.ANNOUNCE)).isEqualTo(!already);
    }

    @Test
    void aJobThatARebootEndedIsKnownToHaveRunUntilItsLastSave() {
        scene.at(4);
        scene.takeOver(Event.TakenOver.From.EARLIER_BOOT, Span.seconds(600));

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.LOST, "the node restarted"));
        assertThat(scene.record().ended()).isEqualTo(Instant.ofEpochSecond(4));
        assertThat(scene.record().warnings()).containsExactly(Warning.END_UNSEEN, Warning.PARTLY_SEEN);
    }

    @ParameterizedTest
    @CsvSource({"5, false, 5", "60, false,", "60, true, 60"})
    void aRunWhoseLauncherWentDuringALongOutageEndedAtAnUnknownTimeUnlessItStillRuns(
            int outage, boolean populated, @Nullable Integer wall) {
        scene.running.put(Scene.LAUNCHER, false);
        scene.populated = populated;

        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(outage));

        assertThat(scene.verdict().reason()).isEqualTo(Reason.ABANDONED);
        assertThat(scene.record().wall()).isEqualTo(wall == null ? null : Span.seconds(wall));
    }

    @ParameterizedTest
    @CsvSource({"60, 20, 20", "60, 99, 60", "60,, 60", "5, 2, 5"})
    void anEpilogThatWaitedThroughALongOutageHasItsSchedulersTime(int outage, @Nullable Integer told, int wall) {
        scene = Scene.prologued(SLURM, new Home.Owned());
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(outage));

        scene.epilog(SchedulerExit.ofWaitStatus(0)
                .with(SchedulerStatus.UNKNOWN.withEndedAt(told == null ? null : Instant.ofEpochSecond(told))));

        assertThat(scene.record().wall()).isEqualTo(Span.seconds(wall));
        assertThat(scene.record().has(Warning.Kind.PARTLY_SEEN))
                .as("its hooks may have given up")
                .isEqualTo(outage > 9);
    }

    @ParameterizedTest
    @CsvSource({"true, false, false", "true, true, true", "false, false, true"})
    void aSchedulersJobThatIsEmptyWhenItsNextAttemptComesEndedAtAnUnknownTime(
            boolean scheduled, boolean populated, boolean known) {
        scene = Scene.prologued(scheduled ? SLURM : null, new Home.Owned());
        scene.populated = populated;

        scene.send(new Event.Superseded());

        assertThat(scene.record().wall() != null).isEqualTo(known);
        assertThat(scene.job.isOpen()).isFalse();
    }

    @Test
    void theRecordHasTheStatusOfACommandThatEndedByItself() {
        Scene run = new Scene();
        run.exit();

        run.report(Scene.LAUNCHER.pid(), 3 << 8, 0);

        assertThat(run.record().exitStatus()).isEqualTo(3);
    }

    @Test
    void aJobThatHasItsVerdictIsNotFrozenByASuspensionThatWasWaiting() {
        Scene run = new Scene();
        run.send(new Event.Suspend());

        run.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        run.finish(Task.SAVE);
        run.work();

        assertThat(run.begun).contains(Task.EMPTY).doesNotContain(Task.FREEZE);
        assertThat(run.job.sparesProcesses()).isFalse();
    }

    @Test
    void anEpilogFreesItsJobsIdAndBringsTheSchedulersLastSumOfSuspensions() {
        Scene job = Scene.prologued(Scene.SLURM, new Home.Owned());
        job.at(60);

        job.epilog(SchedulerExit.UNKNOWN.with(new SchedulerStatus(Listing.GONE, Span.seconds(20), null)));

        assertThat(job.job.isOpen()).isFalse();
        assertThat(job.until(Deadline.EPILOG_OVERDUE)).isNull();
        assertThat(job.job.suspension().total(job.now)).isEqualTo(Span.seconds(20));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aJobThatRanOutOfMemoryInALongOutageHasTheEndThatItsLauncherTells(boolean told) {
        Scene run = new Scene();
        run.exit();
        run.takeOver(Event.TakenOver.From.STATE, Span.seconds(600));
        run.oom = new OomEvidence(null, null, null, 1L, true, false);

        if (told) {
            run.report(Scene.LAUNCHER.pid(), 9, 4);
        } else {
            run.look();
        }

        assertThat(run.verdict().reason().isKill()).isTrue();
        assertThat(run.record().wall()).isEqualTo(told ? Span.seconds(4) : null);
    }

    @ParameterizedTest
    @CsvSource({"AUDIT, KILLED, false", "AUDIT, ABANDONED, true", "ENFORCE, ABANDONED, false", "ENFORCE, RELEASED, true"
    })
    void anAuditedJobsProcessesDieOnlyOfAKillAndAReleasedJobsNever(Mode mode, Reason end, boolean spared) {
        Scene run = new Scene(mode, OnOom.JOB);

        run.send(end == Reason.ABANDONED ? new Event.Superseded() : new Event.Stop(Verdict.of(end)));

        assertThat(run.job.sparesProcesses()).isEqualTo(spared);
    }

    @Test
    void processesThatWereLetGoAreNotSoughtAsEscaped() {
        Scene run = new Scene();
        run.at(1);
        run.send(new Event.Stop(Verdict.of(Reason.RELEASED)));

        run.work();

        assertThat(run.begun).contains(Task.APPEND).doesNotContain(Task.FIND_ESCAPES);
    }

    @Test
    void aJobHasCompletedIfItsLastCommandDidThoughAnothersLauncherWasKilled() {
        Scene job = Scene.prologued(null, new Home.Owned());
        job.join();
        ProcessIdentity launcher = new ProcessIdentity(new Pid(200), 3);
        Command other =
                new Command(new RequestId("2".repeat(16)), launcher, false, new ProcessIdentity(new Pid(201), 4));
        job.send(new Event.Join(other, CgroupPaths.NONE, null, JoinOptions.NONE));
        job.send(new Event.Joined(false));
        job.running.put(launcher, false);
        job.exit();
        job.report(Scene.LAUNCHER.pid(), 0, 0);

        job.epilog(SchedulerExit.UNKNOWN);

        assertThat(job.verdict()).isEqualTo(Verdict.of(Reason.COMPLETED));
    }
}
