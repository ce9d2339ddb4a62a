package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.IdleThresholds;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A job whose epilog does not come. With no scheduler to ask, the agent waits an hour. */
class AbandonmentTest {
    private Scene scene =
            Scene.prologued(new Origin(Scheduler.SLURM, new JobId("7"), true, null, null, Map.of()), new Home.Owned());

    private Span waitUntil(BooleanSupplier done) {
        for (int looks = 0; looks < 50 && !done.getAsBoolean(); looks++) {
            scene.reach(Deadline.EPILOG_OVERDUE);
        }
        return scene.now.minus(Scene.START);
    }

    private boolean asks() {
        return scene.job.agenda().has(Task.ASK_SCHEDULER);
    }

    private void answer(Listing listing) {
        scene.send(new Event.Answered(SchedulerStatus.of(listing), true));
    }

    private void startWithNoScheduler() {
        scene = Scene.prologued(null, new Home.Owned());
        scene.update(Limits.none(Source.REQUEST));
    }

    @Test
    void anEmptyJobIsLookedAtOnTheQuarterHourAndEndsAfterAnHour() {
        startWithNoScheduler();

        assertThat(waitUntil(() -> scene.verdict() != null).plus(Scene.START)).isEqualTo(Span.seconds(5400));
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.ABANDONED, "its epilog never came"));
        assertThat(scene.job.isOpen()).isFalse();
        assertThat(scene.until(Deadline.EPILOG_OVERDUE)).isNull();
    }

    @Test
    void onACrowdedNodeASchedulersJobsAreLookedAtMoreSeldom() {
        scene = Scene.prologued(Scene.SLURM, new Home.Owned());
        scene.node = new Snapshot.Node(
                CpuSet.of(0, 1), CpuSet.of(0, 1), Span.seconds(3600), 1000, true, IdleThresholds.BUILT_IN);
        scene.populated = true;
        scene.reach(Deadline.EPILOG_OVERDUE);
        scene.reach(Deadline.EPILOG_OVERDUE);

        assertThat(scene.until(Deadline.EPILOG_OVERDUE)).isEqualTo(Span.seconds(930));
    }

    @Test
    void aJobThatWasInUseAtOneLookMayHaveBeenUntilTheNext() {
        startWithNoScheduler();
        scene.takeOver();
        scene.populated = true;
        scene.reach(Deadline.EPILOG_OVERDUE);
        Span inUse = scene.now;
        scene.populated = false;

        waitUntil(() -> scene.verdict() != null);

        assertThat(scene.now.minus(inUse)).isEqualTo(Span.seconds(4500));
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.ABANDONED, "its epilog never came"));
    }

    @Test
    void aJobWithALauncherOrAProcessOnItsWayInIsInUse() {
        scene.send(new Event.Join(
                new Command(Scene.REQUEST, Scene.LAUNCHER, false, Scene.CHILD),
                CgroupPaths.NONE,
                null,
                JoinOptions.NONE));
        scene.running.put(Scene.LAUNCHER, false);
        waitUntil(this::asks);
        scene.send(new Event.Joined(false));
        scene.running.put(Scene.LAUNCHER, true);
        waitUntil(this::asks);

        assertThat(asks()).isFalse();
    }

    @Test
    void theSchedulerIsAskedAfterHalfAMinuteAndThenEverMoreRarely() {
        Span first = waitUntil(this::asks);
        answer(Listing.LISTED);
        Span second = waitUntil(this::asks);
        answer(Listing.UNKNOWN);
        Span third = waitUntil(this::asks);

        assertThat(first.toSeconds()).isBetween(30.0, 45.0);
        assertThat(second.minus(first).toSeconds()).isBetween(22.0, 38.0);
        assertThat(third.minus(second).toSeconds()).isBetween(45.0, 75.0);
        assertThat(scene.verdict()).isNull();
    }

    @Test
    void afterATakeoverItIsAskedOnceWaitingHooksHaveHadTheirTurn() {
        scene.takeOver();

        assertThat(waitUntil(this::asks)).isEqualTo(Span.seconds(3));
        answer(Listing.GONE);
        assertThat(scene.verdict())
                .isEqualTo(Verdict.of(Reason.ABANDONED, "its epilog never came, or came while no agent ran"));
        assertThat(scene.record().wall()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"5,", "18, 10", "25, 10"})
    void aSuspensionThatTurnsOutToHaveOutlastedTheJobHasNoLength(long endedAt, @Nullable Long suspended) {
        scene.at(10);
        scene.send(new Event.Suspend());
        scene.work();
        scene.at(20);
        scene.send(new Event.Resume());
        scene.work();
        waitUntil(this::asks);

        scene.send(new Event.Answered(
                SchedulerStatus.of(Listing.GONE)
                        .withEndedAt(scene.job.facts().started().plusSeconds(endedAt)),
                true));

        assertThat(scene.record().suspended().total()).isEqualTo(suspended == null ? null : Span.seconds(suspended));
    }

    @Test
    void aSuspensionThatLastedUntilAnUnseenEndHasNoLength() {
        scene.at(10);
        scene.send(new Event.Suspend());
        scene.work();
        waitUntil(this::asks);

        answer(Listing.GONE);

        assertThat(scene.record().wall()).isNull();
        assertThat(scene.record().suspended().total()).isNull();
    }

    @Test
    void aSchedulerThatStillKnowsHowTheJobEndedStandsInForTheEpilog() {
        waitUntil(this::asks);

        scene.send(new Event.Answered(
                SchedulerStatus.of(Listing.GONE).withExit(SchedulerExit.ofWaitStatus(3 << 8)), true));

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.COMPLETED));
        assertThat(scene.record().exitStatus()).isEqualTo(3);
    }

    @Test
    void anAnswerThatIsOlderThanTheJobsLastJoinEndsNothing() {
        waitUntil(this::asks);
        scene.now = scene.now.plus(Span.millis(1));
        scene.send(new Event.Join(null, CgroupPaths.NONE, null, JoinOptions.NONE));
        scene.send(new Event.Joined(false));

        answer(Listing.GONE);

        assertThat(scene.verdict()).isNull();
    }

    @Test
    void aJobThatWasKilledKeepsItsIdAndStateUntilItsSchedulerHasForgottenIt() {
        scene.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        scene.work();
        assertThat(scene.job.toState("boot", scene.now).recorded()).isTrue();
        assertThat(scene.begun).contains(Task.REMOVE_CGROUPS).doesNotContain(Task.DELETE_STATE);

        waitUntil(this::asks);
        answer(Listing.GONE);
        scene.work();

        assertThat(scene.job.state()).isEqualTo(Job.State.GONE);
    }

    @Test
    void aCommandWhoseLauncherIsGoneDoesNotKeepAnEmptyJobAlive() {
        Scene left = Scene.prologued(Scene.SLURM, new Home.Owned());
        left.join();
        left.running.put(Scene.LAUNCHER, false);
        left.exit();
        left.at(60);
        left.send(new Event.Wake(Set.of(Deadline.EPILOG_OVERDUE), Set.of()));

        left.send(new Event.Answered(SchedulerStatus.of(Listing.GONE), true));

        assertThat(left.verdict().reason()).isEqualTo(Reason.ABANDONED);
    }

    @Test
    void aJobIsNotCheckedForItsEpilogWhileItIsBeingKilledButIsWhileItsRecordWaits() {
        Scene killed = Scene.prologued(Scene.SLURM, new Home.Owned());
        killed.populated = true;
        killed.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        assertThat(killed.until(Deadline.EPILOG_OVERDUE)).isNull();

        killed.populated = false;
        killed.work(Task.APPEND);
        assertThat(killed.until(Deadline.EPILOG_OVERDUE)).isNotNull();

        killed.epilog(SchedulerExit.UNKNOWN);
        assertThat(killed.until(Deadline.EPILOG_OVERDUE)).isNull();
    }
}
