package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.observe.Snapshot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How a job follows its scheduler's steps into their cgroups. Its CPU limit is 5 s. */
class StepRulesTest {
    private static final JoinOptions OUTLIVE = new JoinOptions(OnOom.PROCESS, null, null);

    private final SlurmSteps slurm = new SlurmSteps();
    private final Scene scene = slurm.scene;

    private long searches() {
        return scene.begun.stream().filter(Task.FIND_STEPS::equals).count();
    }

    private static void killForMemory(Scene scene) {
        scene.now = scene.now.plus(Span.seconds(1));
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();
    }

    @Test
    void aKillIsNotCountedAgainInCgroupsThatTheJobHadLostTrackOf() {
        slurm.run("0");
        scene.oom = new OomEvidence(null, null, scene.now, 1L, false, false);
        scene.look();
        Snapshot.SchedulersCgroups same = scene.schedulers;
        scene.schedulers = new Snapshot.SchedulersCgroups(same.generation() + 1, same.cpu());

        slurm.takeOver(60, "3");
        slurm.find(JoinOptions.NONE);
        scene.look();

        assertThat(scene.job.oom().total()).isOne();
    }

    @Test
    void aTaskThatWasTooBriefToBeReadIsRemarkedOnByItsHook() {
        scene.send(new Event.TaskEnded(new JoinOptions(null, 64, null)));

        assertThat(Job.has(scene.job.warnings(), Warning.Kind.TOO_MANY_THREADS)).isTrue();
    }

    @Test
    void theStepsAreSearchedOnceEachTimeThatProcessesEnterOne() {
        scene.look();
        assertThat(searches()).isZero();

        slurm.run("batch");
        scene.look();
        assertThat(searches()).isOne();

        slurm.run("0");
        assertThat(searches()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theStepsOfAJobThatIsStartingAreSearchedOnlyOnceItHasStarted(boolean withdrawn) {
        Scene starting = new Scene(Mode.ENFORCE, OnOom.JOB, Scene.SLURM, Scene.Stage.CREATED);
        starting.steps = new Snapshot.Steps(1, 0, 0, 0, true, true);
        starting.look();
        assertThat(starting.begun).doesNotContain(Task.FIND_STEPS);

        if (withdrawn) {
            starting.send(new Event.Withdrawn());
        }
        starting.finish(Task.SAVE);
        starting.look();

        assertThat(starting.begun.contains(Task.FIND_STEPS)).isEqualTo(!withdrawn);
    }

    @Test
    void aJobIsHeldToItsCpuLimitOverAllTheCgroupsThatItsStepsHad() {
        slurm.run("0");
        slurm.burn(3);
        slurm.end("0");
        scene.send(new Event.TaskEnded(JoinOptions.NONE));
        slurm.removeAll();
        scene.look();
        scene.at(600);

        slurm.run("1");
        slurm.burn(2);
        scene.look();
        scene.look();

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.CPU_TIME_LIMIT));
        assertThat(scene.job.warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"false, 1", "true, 0"})
    void cgroupsThatAreHalfMadeOrGoneAreNotEntered(boolean whole, long generation) {
        slurm.begin("batch");
        scene.look();

        scene.send(new Event.StepsFound(
                whole ? SlurmSteps.V1 : CgroupPaths.NONE, generation, JoinOptions.NONE, false, false));

        assertThat(scene.job.home().isBetweenCgroups()).isTrue();
        assertThat(scene.job.home().generation()).isZero();
        assertThat(scene.until(Deadline.STEP_CHANGED)).isNull();
    }

    @Test
    void theRecordShowsTheLimitsOfTheCgroupsThatWereFound() {
        scene.inForce = new KernelLimits(null, Size.mebibytes(64), Size.mebibytes(8), null);

        slurm.run("batch");

        assertThat(scene.record().limits().swap().value()).isEqualTo(Size.mebibytes(8));
    }

    @Test
    void aTaskThatIsSlowToBecomeItsProgramIsSearchedForEverMoreRarelyUntilItHas() {
        slurm.begin("batch");
        scene.look();
        List<Span> pauses = new ArrayList<>();
        while (Span.seconds(20).exceeds(scene.now.minus(Scene.START)) && pauses.size() < 50) {
            slurm.find(JoinOptions.NONE, true, false);
            pauses.add(scene.until(Deadline.STEP_STARTING));
            scene.reach(Deadline.STEP_STARTING);
        }
        slurm.find(OUTLIVE);

        assertThat(pauses).isSorted().startsWith(Span.millis(2)).endsWith(Span.seconds(2));
        assertThat(scene.until(Deadline.STEP_STARTING)).isNull();
        assertThat(scene.job.onOom()).isEqualTo(OnOom.PROCESS);
    }

    @Test
    void newCgroupsAreReadAtOnceAndKnownOnesWhenTheirTasksHaveAllBegun() {
        slurm.begin("batch");
        scene.look();
        slurm.find(JoinOptions.NONE, true, false);
        assertThat(scene.until(Deadline.STEP_CHANGED)).isEqualTo(Span.ZERO);

        scene.reach(Deadline.STEP_CHANGED);
        scene.reach(Deadline.STEP_STARTING);
        slurm.find(JoinOptions.NONE, true, false);
        assertThat(scene.until(Deadline.STEP_CHANGED)).isNull();

        scene.reach(Deadline.STEP_STARTING);
        slurm.find(JoinOptions.NONE);
        assertThat(scene.until(Deadline.STEP_CHANGED)).isEqualTo(Span.ZERO);
    }

    @Test
    void anOomKillInCgroupsThatAreFoundAfterItStillEndsTheJob() {
        slurm.begin("batch");
        scene.look();
        slurm.find(JoinOptions.NONE);
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);

        scene.reach(Deadline.STEP_CHANGED);

        assertThat(scene.verdict().reason()).isEqualTo(Reason.MEMORY_LIMIT);
    }

    @ParameterizedTest
    @EnumSource
    void wordOfAnOomKillWaitsUntilANewStepsWishIsRead(OnOom wish) {
        slurm.run("batch");
        slurm.begin("0");
        killForMemory(scene);
        assertThat(scene.verdict()).isNull();

        slurm.find(new JoinOptions(wish, null, null));
        scene.reach(Deadline.STEP_CHANGED);

        assertThat(scene.verdict()).isEqualTo(wish == OnOom.JOB ? Verdict.of(Reason.MEMORY_LIMIT) : null);
        assertThat(scene.record().oomKills()).isOne();
    }

    @Test
    void wordOfAnOomKillWaitsNoLongerThan250MillisecondsForASearchThatHangs() {
        slurm.run("batch");
        slurm.begin("0");
        killForMemory(scene);
        Span heardAt = scene.now;

        scene.now = heardAt.plus(Span.millis(249));
        scene.look();
        assertThat(scene.verdict()).isNull();

        scene.reach(Deadline.OOM_KILL);
        assertThat(scene.now).isEqualTo(heardAt.plus(Span.millis(250)));
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @Test
    void wordOfAnOomKillWaitsForOneMoreSearchIfATaskHasYetToBecomeItsProgram() {
        slurm.run("batch");
        slurm.begin("0");
        scene.look();
        slurm.find(JoinOptions.NONE, true, false);
        scene.begun.clear();

        killForMemory(scene);
        assertThat(scene.verdict()).isNull();
        assertThat(searches()).isOne();

        slurm.find(JoinOptions.NONE, true, false);
        scene.reach(Deadline.STEP_CHANGED);
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @Test
    void wordOfAnOomKillDoesNotWaitOnceEveryStepsWishIsRead() {
        slurm.run("batch");

        killForMemory(scene);

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @ParameterizedTest
    @ValueSource(strings = {"fixed", "audited", "empty"})
    void wordOfAnOomKillDoesNotWaitWhereNoWishCouldMatter(String job) {
        SlurmSteps other = new SlurmSteps(
                job.equals("audited") ? Mode.AUDIT : Mode.ENFORCE,
                new JobTreatment(OnOom.JOB, job.equals("fixed"), Summary.ALWAYS));
        other.run("batch");
        other.begin("0");
        other.scene.populated = !job.equals("empty");

        killForMemory(other.scene);

        assertThat(other.scene.record().oomKills()).isOne();
        assertThat(other.scene.job.isRunning()).isEqualTo(job.equals("audited"));
    }

    @Test
    void theLaterStepsOfAJobThatWasKilledAreSearchedForUntilItsEpilog() {
        slurm.run("0");
        killForMemory(scene);
        scene.populated = false;
        scene.work();
        assertThat(scene.job.state()).isEqualTo(Job.State.CLOSED);
        scene.begun.clear();

        slurm.begin("1");
        scene.look();
        assertThat(searches()).isOne();

        slurm.find(OUTLIVE, true, false);
        scene.reach(Deadline.STEP_STARTING);
        assertThat(searches()).isEqualTo(2);
        assertThat(scene.job.onOom()).isEqualTo(OnOom.JOB);

        slurm.find(JoinOptions.NONE, true, false);
        scene.epilog(SchedulerExit.UNKNOWN);
        slurm.begin("2");
        scene.look();
        assertThat(searches()).isEqualTo(2);
        assertThat(scene.until(Deadline.STEP_STARTING)).isNull();
    }

    @Test
    void theLaterStepsOfAJobThatWasReleasedAreLeftAlone() {
        slurm.run("0");
        scene.send(new Event.Stop(Verdict.of(Reason.RELEASED)));
        scene.begun.clear();

        slurm.begin("1");
        scene.look();

        assertThat(searches()).isZero();
    }

    @Test
    void aStepThatIsBeingFoundAsItsJobIsKilledIsKilledBeforeTheRecordIsMade() {
        slurm.begin("0");
        scene.populated = false;
        scene.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        assertThat(scene.job.state()).isEqualTo(Job.State.DRAINING);
        assertThat(scene.begun).doesNotContain(Task.EMPTY);

        slurm.find(JoinOptions.NONE);

        assertThat(scene.begun).contains(Task.EMPTY);
        assertThat(scene.job.home().schedulers()).isEqualTo(SlurmSteps.V1);
    }

    @ParameterizedTest
    @CsvSource({"true, false, false", "false, false, false", "true, true, false", "false, true, true"})
    void aStepThatIsFoundLateWentUncountedOnlyIfItsSchedulerCountsNoCpuTime(
            boolean counts, boolean late, boolean missed) {
        slurm.where = SlurmSteps.V1.only(controller -> counts || controller != Controller.CPUACCT);
        slurm.begin("batch");
        scene.look();

        slurm.find(JoinOptions.NONE, false, late);

        assertThat(scene.job.warnings()).isEqualTo(missed ? List.of(Warning.PARTLY_SEEN) : List.of());
    }

    @Test
    void aSearchIsLateIfAnyOfItsPartsWas() {
        assertThat(Event.StepsFound.NONE.orLate(false).late()).isFalse();
        assertThat(Event.StepsFound.NONE.orLate(true).orLate(false).late()).isTrue();
    }

    @Test
    void wordOfAShortageInTheJobsOwnMemoryCgroupWaitsForANewStepsWishToo() {
        slurm.where = SlurmSteps.V1.only(Controller.FREEZER::equals);
        slurm.run("batch");
        slurm.begin("0");
        scene.look();
        slurm.find(JoinOptions.NONE, true, false);

        killForMemory(scene);
        assertThat(scene.verdict()).isNull();

        scene.reach(Deadline.OOM_KILL);
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @Test
    void aJobKeepsTheMostRerunsThatAnyOfItsTasksAskedFor() {
        scene.send(new Event.TaskEnded(JoinOptions.of(Map.of(JoinOptions.RERUNS, "2"))));
        scene.send(new Event.TaskEnded(JoinOptions.NONE));

        assertThat(scene.job.treatment().reruns().asked()).isEqualTo(2);
    }

    @ParameterizedTest
    @CsvSource({"ENFORCE, KILLED, true", "ENFORCE, RELEASED, false", "AUDIT, MEMORY_LIMIT, false"})
    void laterStepsAreBarredOnlyFromAJobsKillUntilItsEpilog(Mode mode, Reason reason, boolean barred) {
        SlurmSteps other = new SlurmSteps(mode, JobTreatment.fixed(OnOom.JOB));
        other.run("0");
        assertThat(other.scene.job.barsSteps()).isFalse();

        other.scene.send(new Event.Stop(Verdict.of(reason)));
        assertThat(other.scene.job.barsSteps()).isEqualTo(barred);

        other.scene.epilog(SchedulerExit.UNKNOWN);
        assertThat(other.scene.job.barsSteps()).isFalse();
    }

    @Test
    void aTasksLastHookWaitsASecondAtMostForAnOomKillThatIsHeldBack() {
        slurm.run("batch");
        assertThat(scene.job.steps().holdsOom(scene.now)).isFalse();
        slurm.begin("0");

        killForMemory(scene);

        assertThat(scene.job.steps().holdsOom(scene.now.plus(Span.millis(999)))).isTrue();
        assertThat(scene.job.steps().holdsOom(scene.now.plus(Span.seconds(1)))).isFalse();
    }
}
