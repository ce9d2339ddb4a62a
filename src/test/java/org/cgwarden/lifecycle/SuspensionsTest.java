package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SuspensionsTest {
    private final Scene scene = new Scene(
            Mode.ENFORCE, OnOom.JOB, new Origin(Scheduler.SLURM, new JobId("7"), false, null, null, Map.of()));

    private void answer(Listing listing, @Nullable Span sum) {
        assertThat(scene.job.agenda().tasks()).containsKey(Task.ASK_SCHEDULER);
        scene.send(new Event.Answered(new SchedulerStatus(listing, sum, null), true));
    }

    private void lookAt(long seconds, boolean stopped) {
        scene.at(seconds);
        scene.stopped = stopped;
        scene.look();
    }

    @Test
    void theSchedulersSumIsChargedToNobodyEvenIfNoLookSawIt() {
        lookAt(10, false);
        assertThat(scene.verdict()).isNull();
        answer(Listing.LISTED, Span.seconds(7));
        lookAt(16, false);
        assertThat(scene.verdict()).isNull();

        lookAt(17, false);
        answer(Listing.LISTED, Span.seconds(7));
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.WALL_TIME_LIMIT));
        JobRecord record = scene.job.record(scene.now);
        assertThat(List.of(record.wall(), record.suspended().total()))
                .containsExactly(Span.seconds(17), Span.seconds(7));
    }

    @Test
    void withoutASumTheJobHasTheBenefitOfTheTimeSinceItLastMoved() {
        lookAt(2, false);
        lookAt(3, true);
        answer(Listing.SUSPENDED, null);
        lookAt(60, false);

        assertThat(scene.verdict()).isNull();
        assertThat(scene.job.record(scene.now).suspended()).isEqualTo(new Suspended(Span.seconds(58), false));
    }

    @ParameterizedTest
    @CsvSource({"10,, 11", "11,,", "11, 4, 4", "600, 4, 4"})
    void aSuspensionThatEndedInALongOutageHasALengthOnlyIfTheSchedulerKeepsASum(
            long outage, @Nullable Long sum, @Nullable Long expected) {
        lookAt(2, false);
        lookAt(3, true);
        answer(Listing.SUSPENDED, null);
        scene.stopped = false;
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(outage));
        scene.look();
        answer(Listing.LISTED, sum == null ? null : Span.seconds(sum));

        JobRecord record = scene.job.record(scene.now);
        assertThat(record.suspended().total()).isEqualTo(expected == null ? null : Span.seconds(expected));
        assertThat(record.has(Warning.Kind.SUSPENSION_UNSEEN)).isEqualTo(expected == null);
        assertThat(record.active() == null).isEqualTo(expected == null);
    }

    @ParameterizedTest
    @CsvSource({"SLURM, 10, false", "SLURM, 11, true", "GRIDENGINE, 11, false"})
    void afterALongOutageSlurmIsAskedWhetherItSuspendedTheJobMeanwhile(
            Scheduler scheduler, long outage, boolean asked) {
        Scene own =
                new Scene(Mode.ENFORCE, OnOom.JOB, new Origin(scheduler, new JobId("7"), false, null, null, Map.of()));
        // A frozen job does not reach its wall limit, at which any scheduler would be asked.
        own.send(new Event.Suspend());
        own.work();
        own.frozen = true;

        own.takeOver(Event.TakenOver.From.STATE, Span.seconds(outage));

        assertThat(own.begun.contains(Task.ASK_SCHEDULER)).isEqualTo(asked);
    }

    @Test
    void aResumptionThatWasNeverSavedHasNoTimeAfterALongOutage() {
        scene.send(new Event.Suspend());
        scene.work();
        scene.frozen = false;

        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(600));

        assertThat(scene.job.record(scene.now).suspended()).isEqualTo(new Suspended(null, false));
    }

    @Test
    void aJobThatIsFrozenByACommandStaysSoThroughAnyOutage() {
        scene.send(new Event.Suspend());
        scene.work();
        scene.frozen = true;

        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(600));

        assertThat(scene.job.record(scene.now).suspended()).isEqualTo(new Suspended(Span.seconds(600), true));
    }

    @Test
    void anOwnerWhoStopsTheirProcessesGainsNothing() {
        lookAt(3, true);
        answer(Listing.LISTED, null);
        lookAt(10, true);
        answer(Listing.LISTED, null);

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.WALL_TIME_LIMIT));
        assertThat(scene.job.record(scene.now).suspended()).isEqualTo(Suspended.NEVER);
    }

    @Test
    void norDoesOneWhoAlsoHoldsBackTheirCommandsReport() {
        scene.running.put(Scene.CHILD, false);
        lookAt(10, true);
        answer(Listing.LISTED, null);

        for (int waits = 0; waits <= TimeLimits.MOST_REPORT_WAITS && scene.verdict() == null; waits++) {
            scene.now = scene.job.agenda().deadlines().get(Deadline.TIME_IS_UP);
            scene.send(new Event.Wake(Set.of(Deadline.TIME_IS_UP), Set.of()));
        }

        assertThat(scene.verdict()).isEqualTo(Verdict.probably(Reason.WALL_TIME_LIMIT));
    }

    @Test
    void aStoppedJobOutlivesItsLimitWhileItsSchedulerIsSilent() {
        lookAt(10, true);
        answer(Listing.UNKNOWN, null);
        lookAt(600, true);

        assertThat(scene.verdict()).isNull();
    }

    @Test
    void questionsAboutAStoppedJobBackOff() {
        int questions = 0;
        for (int second = 1; second <= 3600; second++) {
            lookAt(second, true);
            if (scene.job.agenda().tasks().containsKey(Task.ASK_SCHEDULER)) {
                questions++;
                answer(Listing.SUSPENDED, null);
            }
        }

        assertThat(questions).isBetween(15, 30);
    }

    @Test
    void aJobIsFrozenOnlyOnceALaterAgentWouldKnow() {
        scene.send(new Event.Suspend());
        assertThat(scene.begun).containsExactly(Task.SAVE);

        scene.finish(Task.SAVE);
        assertThat(scene.begun).containsExactly(Task.SAVE, Task.FREEZE);
    }

    @Test
    void aLaterAgentNeverFreezesAJobThatWasThawedAfterItsLastSave() {
        scene.send(new Event.Suspend());
        scene.finish(Task.SAVE);
        scene.finish(Task.FREEZE);

        scene.takeOver();
        assertThat(scene.job.suspension().isOn()).isTrue();
        scene.frozen = false;
        scene.look();

        assertThat(scene.job.suspension().isOn()).isFalse();
        assertThat(scene.begun).doesNotContain(Task.FREEZE);
    }

    @Test
    void aRunningJobIsLookedAtEachSecondAndASuspendedOneEverMoreRarely() {
        assertThat(scene.until(Deadline.STOPPED)).isEqualTo(Span.seconds(1));
        lookAt(1, true);
        assertThat(scene.job.awaitsWordOnSuspension()).isTrue();
        answer(Listing.SUSPENDED, null);
        assertThat(scene.job.awaitsWordOnSuspension()).isFalse();

        for (int[] look : new int[][] {{100, 10}, {1000, 30}}) {
            scene.at(look[0]);
            scene.send(new Event.Wake(Set.of(Deadline.STOPPED), Set.of()));
            assertThat(scene.until(Deadline.STOPPED)).isEqualTo(Span.seconds(look[1]));
        }
    }

    @Test
    void aJobThatSlurmHasSuspendedMayMoveForThreeSecondsAndIsThenAskedAbout() {
        scene.send(new Event.Answered(SchedulerStatus.of(Listing.SUSPENDED), false));
        lookAt(3, false);
        assertThat(scene.job.suspension().isOn()).isTrue();

        lookAt(4, false);

        assertThat(scene.job.suspension().isOn()).isFalse();
        assertThat(scene.begun).contains(Task.ASK_SCHEDULER);
        assertThat(scene.log()).endsWith("INFO is suspended, and lends its CPUs", "INFO is resumed");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aNewJobThatFindsNoRoomHasThisOneLookedAtAndAskedAboutIfItWouldBeRefused(boolean insist) {
        Scene crowded = Scene.prologued(
                new Origin(Scheduler.SLURM, new JobId("7"), true, null, null, Map.of()), new Home.Owned());
        assertThat(crowded.until(Deadline.STOPPED)).isNull();

        crowded.send(new Event.Crowded(insist));

        assertThat(crowded.until(Deadline.STOPPED)).isEqualTo(Span.seconds(3));
        assertThat(crowded.begun.contains(Task.ASK_SCHEDULER)).isEqualTo(insist);
    }

    @ParameterizedTest
    @CsvSource({"true, 60", "false, 10"})
    void onlyAWallLimitThatIsTheSchedulersFollowsItsWord(boolean left, int seconds) {
        scene.update(scene.job.limits().withWallTime(scene.job.limits().wallTime(), left));

        scene.send(new Event.Answered(new SchedulerStatus(Listing.LISTED, null, Span.seconds(60)), false));

        assertThat(scene.job.limits().wallTime().value()).isEqualTo(Span.seconds(seconds));
    }

    @Test
    void aResumptionThatAnEarlierAgentSavedIsFinished() {
        scene.send(new Event.Suspend());
        scene.work();
        scene.frozen = true;
        scene.at(4);
        scene.send(new Event.Resume());
        scene.takeOver();
        assertThat(scene.job.suspension().kind()).isEqualTo(Suspension.Kind.THAWING);

        scene.frozen = false;
        scene.work();

        assertThat(scene.begun).contains(Task.FREEZE);
        assertThat(scene.record().suspended()).isEqualTo(new Suspended(Span.seconds(4), false));
    }

    @Test
    void aJobInItsSchedulersFreezerIsSuspendedThere() {
        scene.send(new Event.Join(
                null, new CgroupPaths(Map.of(Controller.FREEZER, Path.of("/theirs"))), null, JoinOptions.NONE));

        assertThatThrownBy(() -> scene.send(new Event.Suspend())).hasMessageEndingWith("suspend it there");
        assertThatThrownBy(() -> scene.send(new Event.Resume())).hasMessageEndingWith("resume it there");
    }

    @ParameterizedTest
    @CsvSource({"LISTED, 20", "SUSPENDED, 0"})
    void aSumOfZeroTakesNoSuspensionFromAJobUnlessOneHasJustBegun(Listing listing, int total) {
        Scene job = Scene.prologued(Scene.SLURM, new Home.Owned());
        job.stopped = null;
        job.send(new Event.Answered(SchedulerStatus.of(Listing.SUSPENDED), false));
        job.at(20);

        job.send(new Event.Answered(new SchedulerStatus(listing, Span.ZERO, null), false));

        assertThat(job.job.suspension().total(job.now)).isEqualTo(Span.seconds(total));
    }
}
