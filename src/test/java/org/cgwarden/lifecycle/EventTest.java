package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.usage.Leftovers;
import org.cgwarden.observe.Observation;
import org.cgwarden.observe.Snapshot.Part;
import org.junit.jupiter.api.Test;

/** What is read for each event: all that its rules go by, and on the busy paths no more. */
class EventTest {
    private final Job owned = new Scene().job;
    private final Event report = new Event.Exited(
            Scene.REQUEST,
            Scene.LAUNCHER.pid(),
            CommandExit.ofWaitStatus(0, true, Scene.START),
            (used, limit) -> false);

    private static Job inSlurms() {
        SlurmSteps slurm = new SlurmSteps();
        slurm.run("0");
        return slurm.scene.job;
    }

    @Test
    void whateverMayEndAJobOrItsCgroupsReadsItsLastFigures() {
        for (Job job : List.of(owned, inSlurms())) {
            for (Event event : List.of(
                    report,
                    new Event.Stop(Verdict.of(Reason.KILLED)),
                    new Event.TaskEnded(JoinOptions.NONE),
                    new Event.Done(Task.EMPTY, 1))) {
                assertThat(event.parts(job)).as("%s", event).containsAll(Part.FIGURES);
            }
        }
    }

    @Test
    void aReportIsCheckedAgainstItsCommandUnlessItIsARuns() {
        Scene exec = Scene.prologued(null, new Home.Owned());
        exec.join();

        assertThat(report.parts(exec.job)).contains(Part.COMMANDS);
        assertThat(report.parts(owned)).doesNotContain(Part.COMMANDS);
    }

    @Test
    void aTakeOverReadsNothingOfAnEarlierBootAndTheUsageOnlyOfAJobThatIsEnding() {
        Event takenOver = new Event.TakenOver(Event.TakenOver.From.STATE, Span.ZERO, false);
        Scene killed = new Scene();
        killed.send(new Event.Stop(Verdict.of(Reason.KILLED)));

        assertThat(new Event.TakenOver(Event.TakenOver.From.EARLIER_BOOT, Span.ZERO, false).parts(owned))
                .isEmpty();
        assertThat(takenOver.parts(owned))
                .contains(Part.COMMANDS, Part.CPU, Part.OOM)
                .doesNotContain(Part.USAGE);
        assertThat(takenOver.parts(killed.job)).containsAll(Part.FIGURES);
    }

    @Test
    void aJobIsWokenForWhatIsDueAndReadsWhatEachOfThoseNeeds() {
        Span limit = Scene.START.plus(Span.seconds(10));

        assertThat(owned.wake(Scene.START).parts(owned)).isEmpty();
        assertThat(owned.wake(limit).deadlines()).containsExactly(Deadline.WALL_LIMIT);
        assertThat(owned.wake(limit).looks()).contains(Observation.Look.SAMPLE);
        assertThat(new Event.Wake(Set.of(Deadline.OOM_KILL), Set.of(Observation.Look.SAMPLE)).parts(owned))
                .contains(Part.OOM, Part.CPU);
    }

    @Test
    void onlyAJoinInASchedulersCgroupsReadsCountersAndLimits() {
        Event.Join plain = new Event.Join(null, CgroupPaths.NONE, null, JoinOptions.NONE);
        Event.Join inSlurms = new Event.Join(null, SlurmSteps.V1, null, JoinOptions.NONE);

        assertThat(plain.parts(owned)).isEmpty();
        assertThat(new Event.Joined(false).parts(owned)).isEmpty();
        assertThat(inSlurms.of(Scene.CHILD).parts(owned)).contains(Part.CPU, Part.OOM);
        assertThat(new Event.Joined(false).parts(inSlurms())).contains(Part.CPU, Part.OOM, Part.LIMITS);
    }

    @Test
    void aJoinThatFailsLooksWhetherTheCgroupsAreStillThere() {
        assertThat(new Event.Joined(true).parts(owned)).contains(Part.EXISTENCE);
    }

    @Test
    void aSearchThatFindsOtherCgroupsThanTheJobsHasTheOldOnesReadFirst() {
        Job job = inSlurms();
        long held = job.home().generation();

        assertThat(new Event.StepsFound(SlurmSteps.V1, held + 1, JoinOptions.NONE, false, false).parts(job))
                .contains(Part.CPU);
        assertThat(new Event.StepsFound(SlurmSteps.V1, held, JoinOptions.NONE, false, false).parts(job))
                .isEmpty();
    }

    @Test
    void aMoveReadsTheCpuTimeBeforeAndAfterSoThatTheTimerFitsTheNewCpus() {
        assertThat(new Event.Rebind(CpuSet.of(1), false).parts(owned)).contains(Part.CPU);
        assertThat(new Event.Done(Task.BIND, 1).parts(owned)).contains(Part.CPU);
    }

    @Test
    void aNewJobThatFindsNoRoomLooksWhetherThisOneIsStopped() {
        assertThat(new Event.Crowded(false).parts(owned)).contains(Part.STOPPED);
    }

    @Test
    void aLookReadsWhatItsSenderWants() {
        assertThat(new Event.Look(Set.of(Part.OOM)).parts(owned)).containsExactly(Part.OOM);
    }

    @Test
    void whatAScriptLeftRunningIsWeighedAgainstAFreshCpuReading() {
        assertThat(new Event.LeftRunning(Leftovers.NONE).parts(owned)).contains(Part.CPU);
    }
}
