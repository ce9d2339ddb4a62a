package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.Leftovers;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.observe.Inspection;
import org.cgwarden.observe.Snapshot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a job makes of readings that fail, come late, or come from other cgroups than the last. */
class ReadingsTest {
    private final Scene scene = Scene.prologued(null, new Home.Owned());

    private static Scene joinedInSlurms(CgroupPaths theirs) {
        Scene watched = Scene.watched();
        watched.populated = true;
        watched.schedulers = new Snapshot.SchedulersCgroups(1, Span.ZERO);
        watched.send(new Event.Join(
                new Command(Scene.REQUEST, Scene.LAUNCHER, false, Scene.CHILD), theirs, null, JoinOptions.NONE));
        watched.send(new Event.Joined(false));
        return watched;
    }

    private void killAndEmpty() {
        scene.populated = true;
        scene.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        scene.finish(Task.SAVE);
        scene.exit();
    }

    @Test
    void whatAJobUsesWhileItIsBeingKilledIsInItsRecord() {
        killAndEmpty();
        scene.cpu = Span.millis(500);
        scene.oom = new OomEvidence(null, null, null, 2L, false, false);

        scene.finish(Task.EMPTY);

        assertThat(scene.record().usage().cpu().total()).isEqualTo(Span.millis(500));
        assertThat(scene.record().oomKills()).isEqualTo(2);
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.KILLED));
    }

    @Test
    void aLastReadingThatFailsIsTriedAgainBeforeTheRecordIsMade() {
        killAndEmpty();
        scene.failure = "too many open files";
        scene.cpu = null;
        scene.finish(Task.EMPTY);
        assertThat(scene.job.state()).isEqualTo(Job.State.DRAINING);

        scene.failure = null;
        scene.cpu = Span.millis(500);
        scene.reach(Deadline.RETRY);

        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        assertThat(scene.record().usage().cpu().total()).isEqualTo(Span.millis(500));
    }

    @Test
    void lastReadingsThatFailUntilTheJobIsStuckLeaveItsTotalsUnknown() {
        killAndEmpty();
        scene.failure = "too many open files";
        scene.finish(Task.EMPTY);

        scene.reach(Deadline.STUCK);

        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        assertThat(scene.record().usage().cpu().total()).isNull();
    }

    @Test
    void aLastCpuReadingThatIsImpossibleIsGivenUpOnlyAtTheSecondTry() {
        killAndEmpty();
        scene.cpu = Span.seconds(9000);
        scene.finish(Task.EMPTY);
        assertThat(scene.job.state()).isEqualTo(Job.State.DRAINING);
        assertThat(scene.job.warnings()).containsExactly(Warning.BAD_CPU_READING);

        scene.reach(Deadline.RETRY);

        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        assertThat(scene.record().usage().cpu().total()).isNull();
    }

    @Test
    void aJobWhoseCounterWasNeverReadHasUsedAnUnknownTimeAndOneReadingStands() {
        Scene unread = Scene.prologued(null, new Home.Owned());
        unread.parts = Set.of(Snapshot.Part.MEMBERS);
        unread.cpu = null;
        unread.takeOver();
        assertThat(unread.record().usage().cpu().total()).isNull();

        unread.parts = Snapshot.Part.ALL;
        unread.cpu = Span.seconds(1);
        unread.look();
        unread.cpu = null;
        unread.look();
        assertThat(unread.record().usage().cpu().total()).isEqualTo(Span.seconds(1));
    }

    @ParameterizedTest
    @EnumSource(names = {"STATE", "LOST_STATE"})
    void onlyAJobWhoseStartIsLostCanHaveUsedMoreCpuTimeThanItsAgeAllows(Event.TakenOver.From from) {
        scene.cpu = Span.seconds(100);

        scene.takeOver(from, Span.ZERO);

        assertThat(scene.job.warnings().contains(Warning.BAD_CPU_READING))
                .isEqualTo(from == Event.TakenOver.From.STATE);
    }

    @Test
    void aJobThatIsSeenToRunAfterAnOutageDidNotEndInIt() {
        Scene idle = Scene.prologued(Scene.SLURM, new Home.Owned());
        idle.takeOver(Event.TakenOver.From.STATE, Span.seconds(3600));
        idle.populated = true;
        idle.look();
        idle.exists = false;

        idle.look();
        assertThat(idle.record().wall()).isEqualTo(Span.seconds(3600));
    }

    @Test
    void theMemoryThatAJobHeldAsItRanOutIsKeptAndNoOtherSample() {
        Scene outliving = new Scene(Mode.ENFORCE, OnOom.PROCESS);
        outliving.sample = holding(10);
        outliving.look();
        assertThat(outliving.record().usage().memory().atKill()).isNull();

        outliving.at(1);
        outliving.sample = holding(64);
        outliving.oom = new OomEvidence(outliving.now, null, null, 0L, true, false);
        outliving.look();

        assertThat(outliving.record().usage().memory().atKill())
                .isEqualTo(holding(64).memory());
    }

    private static CounterSample holding(long mebibytes) {
        Size held = Size.mebibytes(mebibytes);
        return new CounterSample(
                new MemorySample(held, Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, held, null),
                null,
                null,
                null,
                null,
                WaitCounters.UNKNOWN);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void onV1ATaskWhoseLastReadingFailsMayHaveTakenItsOomKillsWithIt(boolean fails) {
        Scene watched = joinedInSlurms(SlurmSteps.V1);
        watched.failure = fails ? "too many open files" : null;
        watched.send(new Event.TaskEnded(JoinOptions.NONE));
        watched.failure = null;

        watched.send(new Event.TaskEnded(JoinOptions.NONE));

        assertThat(watched.record().usage().memory().oomKills()).isEqualTo(fails ? null : 0L);
    }

    @Test
    void aLaunchersReportIsTheLastReadingOfItsSchedulersCgroups() {
        Scene watched = joinedInSlurms(SlurmSteps.V1);
        watched.at(60);
        watched.schedulers = new Snapshot.SchedulersCgroups(1, Span.seconds(2));
        watched.running.put(Scene.CHILD, false);
        watched.report(Scene.LAUNCHER.pid(), 0, 60);
        watched.schedulers = Snapshot.SchedulersCgroups.NONE;
        watched.populated = false;

        watched.epilog(SchedulerExit.UNKNOWN);

        assertThat(watched.record().usage().cpu().total()).isEqualTo(Span.seconds(2));
    }

    private static SlurmSteps afterAStepWhoseCgroupsHaveJustGone() {
        SlurmSteps slurm = new SlurmSteps();
        slurm.run("0");
        slurm.burn(1);
        slurm.end("0");
        slurm.scene.look();
        slurm.removeAll();
        return slurm;
    }

    @Test
    void aLaterTaskThatEndsInCgroupsThatWereNeverFoundWentUncounted() {
        SlurmSteps slurm = afterAStepWhoseCgroupsHaveJustGone();
        slurm.scene.look();
        assertThat(slurm.scene.job.warnings()).isEmpty();

        slurm.scene.send(new Event.TaskEnded(JoinOptions.NONE));

        assertThat(slurm.scene.job.warnings()).containsExactly(Warning.PARTLY_SEEN);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void cgroupsThatGoWhileTheJobsOwnCounterGivesNoNumberLeaveItsTotalUnknown(boolean number) {
        SlurmSteps slurm = afterAStepWhoseCgroupsHaveJustGone();
        slurm.scene.cpu = number ? Span.ZERO : null;

        slurm.scene.look();

        assertThat(slurm.scene.record().usage().cpu().total()).isEqualTo(number ? Span.seconds(1) : null);
    }

    @Test
    void theOomKillsOfEachGenerationAreAddedUp() {
        SlurmSteps slurm = new SlurmSteps(Mode.ENFORCE, JobTreatment.fixed(OnOom.PROCESS));
        for (long kills : List.of(3L, 2L)) {
            slurm.scene.oom = null;
            slurm.run("0");
            slurm.scene.oom = new OomEvidence(null, null, null, kills, true, false);
            slurm.end("0");
            slurm.scene.look();
            slurm.removeAll();
            slurm.scene.look();
        }

        assertThat(slurm.scene.record().oomKills()).isEqualTo(5);
    }

    @Test
    void anOomKillIsNotMissedForAProcessThatJoinsInTheSameCgroups() {
        Scene watched = joinedInSlurms(SlurmSteps.V1);
        watched.send(new Event.Join(null, SlurmSteps.V1, null, JoinOptions.NONE));
        watched.oom = new OomEvidence(watched.now, null, null, 1L, true, false);

        watched.send(new Event.Joined(false));

        assertThat(watched.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @Test
    void anOomKillInTheJobsOwnCgroupIsNotMissedAsItEntersItsSchedulersFreezer() {
        Scene watched = Scene.watched();
        watched.schedulers = new Snapshot.SchedulersCgroups(1, Span.ZERO);
        watched.send(new Event.Join(null, SlurmSteps.V1.only(Controller.FREEZER::equals), null, JoinOptions.NONE));
        watched.oom = new OomEvidence(null, null, null, 1L, false, false);

        watched.send(new Event.Joined(false));

        assertThat(watched.verdict()).isEqualTo(Verdict.of(Reason.HOST_OUT_OF_MEMORY));
    }

    @Test
    void aJobIsNotLookedAtBetweenStepsWhileItHasNoneOrOneIsAtWork() {
        assertThat(scene.until(Deadline.BETWEEN_STEPS)).isNull();

        Scene watched = joinedInSlurms(SlurmSteps.V1);
        watched.reach(Deadline.BETWEEN_STEPS);
        assertThat(watched.until(Deadline.BETWEEN_STEPS)).isNull();
    }

    @Test
    void cgroupsThatGoSoonAfterTheyWereReadEmptyTookNothingWithThem() {
        Scene watched = joinedInSlurms(SlurmSteps.V1);
        watched.at(60);
        watched.schedulers = new Snapshot.SchedulersCgroups(1, Span.seconds(2));
        watched.populated = false;
        watched.look();
        watched.populated = null;
        watched.look();
        watched.schedulers = Snapshot.SchedulersCgroups.NONE;

        watched.look();

        assertThat(watched.record().usage().cpu().total()).isEqualTo(Span.seconds(2));
    }

    @Test
    void aJobThatIsKilledForAnotherReasonHasNoSampleOfAShortageAndKeepsItsShareOfUserTime() {
        killAndEmpty();
        scene.cpu = Span.seconds(1);
        scene.sample = new CounterSample(holding(10).memory(), null, 1.0, null, null, WaitCounters.UNKNOWN);

        scene.finish(Task.EMPTY);

        assertThat(scene.record().usage().memory().atKill()).isNull();
        assertThat(scene.record().usage().cpu().user()).isEqualTo(Span.seconds(1));
    }

    @Test
    void countersBeginAnewOnlyInCgroupsOfAnotherGenerationThanOneThatWasRead() {
        Home read = new Home.Watched(SlurmSteps.V1, 1, Span.ZERO, Span.ZERO);

        assertThat(read.isReplacedBy(read.inGeneration(2))).isTrue();
        assertThat(read.isReplacedBy(read)).isFalse();
        assertThat(read.isReplacedBy(read.inGeneration(0))).isFalse();
        assertThat(read.inGeneration(Home.Watched.UNREAD).isReplacedBy(read)).isFalse();
    }

    @Test
    void theLatestSampleIsNotCarriedIntoCgroupsThatHaveReplacedTheJobs() {
        Scene watched = joinedInSlurms(SlurmSteps.V1);
        watched.sample = Scene.NO_MEMORY_USED;
        watched.send(new Event.TaskEnded(JoinOptions.NONE));
        watched.sample = null;

        watched.schedulers = new Snapshot.SchedulersCgroups(2, Span.ZERO);
        watched.look();

        assertThat(watched.record().usage().memory().latest()).isNull();
    }

    @Test
    void newCgroupsAreNotTakenForAShortageOfMemory() {
        Scene watched = joinedInSlurms(SlurmSteps.V1);
        watched.send(new Event.TaskEnded(JoinOptions.NONE));
        watched.sample = Scene.NO_MEMORY_USED;

        watched.schedulers = new Snapshot.SchedulersCgroups(2, Span.ZERO);
        watched.look();

        assertThat(watched.record().usage().memory().atKill()).isNull();
    }

    @Test
    void aSearchForEscapesThatFailsIsNotTriedAgainOnceTheRecordIsMade() {
        scene.join();
        killAndEmpty();
        scene.finish(Task.EMPTY);

        scene.send(new Event.Failed(Task.FIND_ESCAPES, new IllegalStateException("too many open files")));

        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        assertThat(scene.job.agenda().has(Task.FIND_ESCAPES)).isFalse();
    }

    @Test
    void anAttachedProcessThatOutlivesTheKillOfItsJobHasEscaped() {
        scene.send(new Event.Join(null, CgroupPaths.NONE, null, JoinOptions.NONE, Scene.CHILD));
        scene.send(new Event.Joined(false));
        scene.at(1);
        killAndEmpty();
        scene.finish(Task.EMPTY);

        scene.send(new Event.Inspected(Task.FIND_ESCAPES, new Inspection.Escapes(true, scene.now)));

        assertThat(scene.record().warnings()).containsExactly(Warning.ESCAPED);
    }

    @Test
    void theRecordCountsTheProcessesThatAScriptLeftAtWork() {
        scene.send(new Event.LeftRunning(new Leftovers(3, Span.seconds(1), Span.seconds(1))));

        assertThat(scene.record().leftRunning()).isEqualTo(3);
    }
}
