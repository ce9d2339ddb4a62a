package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whether a job's figures hold all of its steps, by what the agent has heard of them. */
class StepLedgerTest {
    private final SlurmSteps slurm = new SlurmSteps();
    private final Scene scene = slurm.scene;

    private JobRecord end() {
        scene.epilog(SchedulerExit.ofWaitStatus(0));
        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        return scene.record();
    }

    @Test
    void anEndThatWasCountedStaysCounted() {
        assertThat(StepLedger.NONE.counting(3).counting(0).counted()).isEqualTo(3);
    }

    @Test
    void anAllocationThatIdlesStaysWholeWithoutBeingLookedAt() {
        assertThat(scene.until(Deadline.BETWEEN_STEPS)).isNull();
        scene.at(3600);

        slurm.run("0");
        slurm.burn(2);
        slurm.end("0");
        scene.send(new Event.TaskEnded(JoinOptions.NONE));
        slurm.removeAll();
        scene.at(7200);

        assertThat(end().usage().cpu().total()).isEqualTo(Span.seconds(2));
        assertThat(scene.record().usage().memory().oomKills()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"never", "before its end", "in part", "with a failure"})
    void aGenerationThatWentWithAnUnreadStepLeavesTheJobPartlySeen(String read) {
        slurm.run("0");
        slurm.burn(2);
        if (read.equals("before its end")) {
            scene.look();
        }
        slurm.end("0");
        scene.parts = read.equals("in part") ? Set.of(Snapshot.Part.CPU) : Snapshot.Part.ALL;
        scene.failure = read.equals("with a failure") ? "too many open files" : null;
        if (read.equals("in part") || read.equals("with a failure")) {
            scene.look();
        }
        scene.parts = Snapshot.Part.ALL;
        scene.failure = null;
        assertThat(scene.job.warnings()).isEmpty();

        slurm.removeAll();
        scene.look();

        assertThat(scene.job.warnings()).containsExactly(Warning.PARTLY_SEEN);
        assertThat(end().usage().cpu().total()).isNull();
    }

    @Test
    void aStepWhoseOomKillIsStillHeldBackIsNotCounted() {
        slurm.run("0");
        slurm.begin("1");
        slurm.end("0");
        slurm.end("1");
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();

        slurm.removeAll();
        scene.oom = null;
        scene.look();

        assertThat(scene.job.warnings()).containsExactly(Warning.PARTLY_SEEN);
    }

    @ParameterizedTest
    @CsvSource({"false, false,", "true, false, 0", "false, true, 0"})
    void onV1AStepThatWentUnreadMayHaveTakenItsOomKillsButNotItsCpuTime(
            boolean read, boolean v2, @Nullable Long kills) {
        if (v2) {
            slurm.where = SlurmSteps.V1.overlaidWith(new CgroupPaths(Map.of(Controller.UNIFIED, Path.of("/slurm"))));
        }
        slurm.run("batch");
        slurm.run("0");
        slurm.burn(2);
        slurm.end("0");
        if (read) {
            scene.look();
        }

        slurm.remove("0");
        scene.look();

        assertThat(scene.record().usage().memory().oomKills()).isEqualTo(kills);
        assertThat(scene.record().usage().cpu().total()).isEqualTo(Span.seconds(2));
    }

    @Test
    void aStepThatWentUnreadHasTheJobsFiguresReadAtOnceUnlessTheyJustWere() {
        slurm.run("batch");
        slurm.run("0");
        slurm.remove("0");
        scene.parts = Set.of(Snapshot.Part.OOM);
        scene.look();
        assertThat(scene.until(Deadline.STEP_CHANGED)).isEqualTo(Span.ZERO);

        scene.parts = Snapshot.Part.COUNTERS;
        scene.reach(Deadline.STEP_CHANGED);

        assertThat(scene.until(Deadline.STEP_CHANGED)).isNull();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aJobThatEndsWithAStepThatWasNeverFoundIsPartlySeen(boolean over) {
        slurm.begin("0");
        scene.populated = false;
        scene.look();
        scene.send(Event.StepsFound.NONE);
        if (over) {
            slurm.end("0");
        }

        assertThat(end().warnings()).containsExactly(Warning.PARTLY_SEEN);
    }

    @Test
    void aStepThatIsStillThereAtTheEpilogIsReadThen() {
        slurm.run("extern");
        slurm.burn(2);
        scene.populated = false;

        assertThat(end().usage().cpu().total()).isEqualTo(Span.seconds(2));
    }

    @Test
    void cgroupsThatHaveReplacedTheJobsAreNotCountedUntilASearchFindsThemToBeThisAttempts() {
        slurm.run("0");
        slurm.burn(2);
        slurm.end("0");
        scene.look();
        scene.begun.clear();
        scene.schedulers = new Snapshot.SchedulersCgroups(9, Span.seconds(1));

        scene.look();
        scene.look();
        assertThat(scene.job.home().isInSchedulers()).isFalse();
        assertThat(scene.record().usage().cpu().total()).isEqualTo(Span.seconds(2));
        assertThat(scene.begun).containsOnlyOnce(Task.FIND_STEPS);

        slurm.find(JoinOptions.NONE);
        scene.reach(Deadline.STEP_CHANGED);
        assertThat(scene.record().usage().cpu().total()).isEqualTo(Span.seconds(3));
    }

    @Test
    void aJobLetsGoOfCgroupsThatAreGoneAndSearchesForNoOthers() {
        slurm.run("0");
        slurm.end("0");
        scene.look();
        scene.begun.clear();

        slurm.removeAll();
        scene.look();

        assertThat(scene.job.home().isInSchedulers()).isFalse();
        assertThat(scene.begun).doesNotContain(Task.FIND_STEPS);
    }

    @ParameterizedTest
    @CsvSource({"batch, 3", "1,"})
    void aJobWhoseFirstStepBeganInAnOutageLosesNoCpuTimeIfThatStillRuns(String step, @Nullable Long total) {
        slurm.begin(step);
        slurm.burn(3);
        scene.populated = false;

        slurm.takeOver(3600, step);
        scene.populated = true;
        slurm.find(JoinOptions.NONE);
        scene.reach(Deadline.STEP_CHANGED);

        assertThat(scene.record().usage().cpu().total()).isEqualTo(total == null ? null : Span.seconds(total));
        assertThat(scene.job.warnings()).isEqualTo(total == null ? List.of(Warning.PARTLY_SEEN) : List.of());
    }

    @ParameterizedTest
    @CsvSource({"5, false", "60, true"})
    void whereItsSchedulerCountsNoCpuTimeAStepThatBeganInALongOutageWentUncounted(int outage, boolean missed) {
        slurm.where = SlurmSteps.V1.only(Controller.FREEZER::equals);
        slurm.begin("batch");
        slurm.takeOver(outage, "batch");
        assertThat(scene.job.warnings()).isEmpty();

        slurm.find(JoinOptions.NONE);

        assertThat(scene.job.warnings()).isEqualTo(missed ? List.of(Warning.PARTLY_SEEN) : List.of());
    }

    @Test
    void aJobWhoseFirstStepStillRunsLosesNothingInAnOutage() {
        slurm.where = SlurmSteps.V1.overlaidWith(new CgroupPaths(Map.of(Controller.UNIFIED, Path.of("/slurm"))));
        slurm.run("batch");
        slurm.burn(3);

        slurm.takeOver(3600, "batch");

        assertThat(scene.job.warnings()).isEmpty();
        assertThat(scene.record().usage().cpu().total()).isEqualTo(Span.seconds(3));
        assertThat(scene.record().usage().memory().oomKills()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"5, false", "60, true"})
    void aNewAgentGoesByTheClockForTheTimeBeforeItListenedAndNoLonger(int outage, boolean missed) {
        slurm.run("0");
        slurm.burn(1);
        slurm.end("0");
        scene.send(new Event.TaskEnded(JoinOptions.NONE));
        slurm.removeAll();

        slurm.takeOver(outage);
        scene.at(3600);

        assertThat(end().warnings()).isEqualTo(missed ? List.of(Warning.PARTLY_SEEN) : List.of());
    }

    @ParameterizedTest
    @CsvSource({"JOB, gone, true", "JOB, never found, true", "JOB, read, false", "PROCESS, gone, false"})
    void slurmsWordOfAnOomKillIsBelievedOnlyIfTheAgentMayHaveMissedAKillThatEndedTheJob(
            OnOom onOom, String step, boolean blamed) {
        SlurmSteps other = new SlurmSteps(Mode.ENFORCE, JobTreatment.fixed(onOom));
        if (step.equals("never found")) {
            other.begin("0");
            other.scene.populated = false;
        } else {
            other.run("0");
            other.end("0");
            if (step.equals("read")) {
                other.scene.look();
            }
            other.removeAll();
        }

        other.scene.epilog(SchedulerExit.ofWaitStatus(125));

        assertThat(new Verdict(Reason.MEMORY_LIMIT, false, false, Detail.OUT_OF_MEMORY).equals(other.scene.verdict()))
                .isEqualTo(blamed);
    }

    @Test
    void aJobThatWasPartlySeenIsStillEndedByAnOomKillInALaterStep() {
        slurm.run("0");
        slurm.end("0");
        slurm.removeAll();
        scene.look();
        assertThat(scene.job.warnings()).containsExactly(Warning.PARTLY_SEEN);
        slurm.begin("1");
        scene.look();
        slurm.find(JoinOptions.NONE);

        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.reach(Deadline.STEP_CHANGED);

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aJobThatSeemedEmptyAfterAnOutageDidNotEndInItIfAStepIsFoundRunning(boolean runs) {
        slurm.begin("batch");
        scene.populated = false;
        slurm.takeOver(60, "batch");
        if (!runs) {
            slurm.end("batch");
        }

        slurm.find(JoinOptions.NONE);

        assertThat(scene.job.is(Job.Mark.MAY_HAVE_ENDED)).isEqualTo(!runs);
    }

    @Test
    void theLatestSampleIsNotCarriedIntoTheCgroupsOfALaterStep() {
        scene.sample = Scene.NO_MEMORY_USED;
        slurm.run("0");
        scene.sample = null;
        slurm.removeAll();
        slurm.begin("1");
        scene.look();
        assertThat(scene.record().usage().memory().latest()).isNotNull();

        slurm.find(JoinOptions.NONE);

        assertThat(scene.record().usage().memory().latest()).isNull();
    }
}
