package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A job in Slurm's cgroups, which Slurm removes between its steps. Its CPU limit is 5 s. */
class WatchedJobTest {
    private static final CgroupPaths SLURMS = new CgroupPaths(Maps.asMap(
            Set.of(Controller.CPUACCT, Controller.MEMORY, Controller.FREEZER), any -> Path.of("/slurm/job_7")));

    private final Scene scene = Scene.watched();

    private void beginStep(long generation) {
        scene.populated = true;
        scene.schedulers = new Snapshot.SchedulersCgroups(generation, Span.ZERO);
        scene.send(new Event.Join(null, SLURMS, null, JoinOptions.NONE));
        scene.send(new Event.Joined(false));
    }

    private void burn(long seconds) {
        scene.now = scene.now.plus(Span.seconds(seconds));
        scene.schedulers = new Snapshot.SchedulersCgroups(
                scene.schedulers.generation(), scene.schedulers.cpu().plus(Span.seconds(seconds)));
    }

    private void removeCgroups() {
        scene.populated = false;
        scene.schedulers = Snapshot.SchedulersCgroups.NONE;
    }

    private void runStep(long generation, long seconds) {
        beginStep(generation);
        burn(seconds);
        scene.send(new Event.TaskEnded(JoinOptions.NONE));
        removeCgroups();
    }

    private JobRecord end(SchedulerExit exit) {
        scene.send(new Event.Epilog(exit, (used, limit) -> false, Attempts.Match.SAME, Span.UNLIMITED));
        assertThat(scene.job.record(scene.now).phase()).isEqualTo(Phase.ENDED);
        return scene.job.record(scene.now);
    }

    @Test
    void theSumOverItsStepsOutlivesEachAgentAndIsWhatItsLimitGoesBy() {
        for (int step = 1; step <= 2; step++) {
            runStep(step, 2);
            scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(1));
        }
        assertThat(scene.job.record(scene.now).usage().cpu().total()).isEqualTo(Span.seconds(4));

        beginStep(3);
        burn(1);
        scene.look();
        scene.look();

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.CPU_TIME_LIMIT));
        assertThat(scene.job.warnings()).isEmpty();
    }

    @Test
    void itsFiguresAreSavedAsATaskEnds() {
        beginStep(1);
        scene.send(new Event.TaskEnded(JoinOptions.NONE));
        long saved = scene.job.revision();

        burn(1);
        scene.send(new Event.TaskEnded(JoinOptions.NONE));

        assertThat(scene.job.revision()).isGreaterThan(saved);
    }

    @Test
    void cgroupsThatWentUnreadLeaveItsTotalsUnknownAndItsLimitArmed() {
        beginStep(1);
        burn(3);
        scene.look();
        removeCgroups();
        scene.takeOver();
        assertThat(scene.job.warnings()).containsExactly(Warning.PARTLY_SEEN);
        assertThat(scene.job.record(scene.now).usage().cpu().total()).isNull();

        scene.takeOver();
        beginStep(2);
        burn(2);
        scene.look();
        scene.look();

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.CPU_TIME_LIMIT));
    }

    @ParameterizedTest
    @CsvSource({"8, false", "11, true"})
    void aStepCanHaveRunUnseenOnlyInAnOutageThatOutlastsItsHooks(int seconds, boolean unknown) {
        runStep(1, 1);
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(seconds));

        JobRecord record = end(SchedulerExit.UNKNOWN);

        assertThat(record.usage().cpu().total()).isEqualTo(unknown ? null : Span.seconds(1));
        assertThat(record.verdict().reason()).isEqualTo(unknown ? Reason.ABANDONED : Reason.COMPLETED);
    }

    @Test
    void aTaskWhoseLastReadingFailsIsNotCoveredByAnothersEnd() {
        beginStep(1);
        scene.send(new Event.TaskEnded(JoinOptions.NONE));
        burn(1);
        scene.failure = "too many open files";
        scene.send(new Event.TaskEnded(JoinOptions.NONE));
        scene.failure = null;
        removeCgroups();

        assertThat(end(SchedulerExit.UNKNOWN).usage().cpu().total()).isNull();
    }

    @Test
    void cgroupsThatAreFirstReadLongAfterTheirProcessJoinedMayNotBeItsFirst() {
        scene.send(new Event.Join(null, SLURMS, null, JoinOptions.NONE));
        scene.at(20);
        scene.schedulers = new Snapshot.SchedulersCgroups(2, Span.millis(600));
        scene.send(new Event.Joined(false));

        assertThat(scene.job.warnings()).containsExactly(Warning.PARTLY_SEEN);
    }

    @Test
    void aTaskThatEndsWithoutHavingJoinedWentUncounted() {
        scene.send(new Event.TaskEnded(JoinOptions.NONE));

        assertThat(scene.job.warnings()).containsExactly(Warning.PARTLY_SEEN);
    }

    @Test
    void aJobThatItsSchedulerOnlyFreezesIsCountedInItsOwnCgroups() {
        scene.send(new Event.Join(null, SLURMS.only(Controller.FREEZER::equals), null, JoinOptions.NONE));
        scene.send(new Event.Joined(false));
        scene.cpu = Span.seconds(2);
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(60));

        assertThat(end(SchedulerExit.UNKNOWN).usage().cpu().total()).isEqualTo(Span.seconds(2));
        assertThat(scene.until(Deadline.BETWEEN_STEPS)).isNull();
    }

    @Test
    void killsFromBeforeItsCgroupsWereFoundAreCountedAndEndNothing() {
        scene.oom = new OomEvidence(null, null, null, 0L, false, false);
        runStep(1, 1);
        scene.look();
        scene.oom = new OomEvidence(null, null, null, 2L, true, false);
        beginStep(2);
        scene.look();

        assertThat(scene.verdict()).isNull();
        assertThat(scene.record().oomKills()).isEqualTo(2);
    }

    @ParameterizedTest
    @CsvSource({"3, 3", "1, 4"})
    void aStateOfTheLastReleaseGoesOnInCgroupsThatHaveNotCountedLess(int counter, int total) {
        beginStep(1);
        burn(3);
        scene.look();
        JobState saved = scene.job.toState("boot", scene.now);
        Home unread = new Home.Watched(SLURMS, Home.Watched.UNREAD, Span.ZERO, Span.ZERO);
        Event.TakenOver event = new Event.TakenOver(Event.TakenOver.From.STATE, Span.ZERO, false);
        scene.job = new JobState(
                        saved.record(),
                        "boot",
                        saved.startedAt(),
                        saved.savedAt(),
                        saved.treatment(),
                        saved.suspension(),
                        null,
                        saved.marks(),
                        unread,
                        saved.cpu(),
                        0,
                        null,
                        List.of(),
                        false,
                        1)
                .toJob(event, SLURMS, 2);
        scene.schedulers = new Snapshot.SchedulersCgroups(9, Span.seconds(counter));

        scene.send(event);

        assertThat(scene.job.meter().used()).isEqualTo(Span.seconds(total));
        assertThat(scene.job.oom().knownKills()).isZero();
    }

    @Test
    void cgroupsThatTookTheirPlaceDuringAnOutageMayBeTheNextAttemptsAndAreLeftAlone() {
        beginStep(1);
        burn(4);
        scene.look();
        scene.schedulers = new Snapshot.SchedulersCgroups(2, Span.seconds(3));

        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(60));
        scene.populated = false;
        scene.look();

        assertThat(scene.job.home().isInSchedulers()).isFalse();
        assertThat(scene.job.meter().used()).isEqualTo(Span.seconds(4));
        assertThat(scene.job.marks()).contains(Job.Mark.MAY_HAVE_ENDED);
        assertThat(scene.record().watched()).isTrue();
    }

    @Test
    void aProcessInItsOwnCgroupsIsCountedBetweenSteps() {
        runStep(1, 2);
        scene.look();
        scene.cpu = Span.seconds(1);

        assertThat(end(SchedulerExit.UNKNOWN).usage().cpu().total()).isEqualTo(Span.seconds(3));
    }

    @Test
    void itsOwnMemoryCgroupsKillsAreCountedOnceHoweverOftenSlurmsOthersAreMade() {
        scene.send(new Event.Join(null, CgroupPaths.NONE, null, new JoinOptions(OnOom.PROCESS, null, null)));
        scene.oom = new OomEvidence(null, null, null, 1L, true, false);
        for (int generation = 1; generation <= 3; generation++) {
            scene.schedulers = new Snapshot.SchedulersCgroups(generation, Span.ZERO);
            scene.send(new Event.Join(null, SLURMS.only(Controller.FREEZER::equals), null, JoinOptions.NONE));
            scene.send(new Event.Joined(false));
        }

        assertThat(scene.record().oomKills()).isEqualTo(1);
    }

    @Test
    void theLastStepsCountersDoNotSpeakForEarlierOnes() {
        scene.sample = new CounterSample(null, null, 1.0, 5L, null, WaitCounters.UNKNOWN);
        runStep(1, 2);
        assertThat(scene.record().usage().cpu().user()).isEqualTo(Span.seconds(2));

        scene.sample = new CounterSample(null, null, 0.0, 0L, null, WaitCounters.UNKNOWN);
        runStep(2, 1);

        assertThat(scene.record().usage().cpu()).isEqualTo(new Usage.Cpu(Span.seconds(3), null, null));
        assertThat(scene.record().usage().tasks().refusedForks()).isEqualTo(5);
    }

    @ParameterizedTest
    @CsvSource({
        "MEMORY CPUACCT, 5, 0, true",
        "MEMORY CPUACCT, 60,, true",
        "MEMORY, 60,, false",
        "MEMORY CPUACCT UNIFIED, 60, 0, true"
    })
    void onV1AStepMayHaveComeAndGoneWithItsKillsInALongOutage(
            String held, int outage, @Nullable Long kills, boolean cpuKnown) {
        Set<Controller> controllers =
                Splitter.on(' ').splitToStream(held).map(Controller::valueOf).collect(Collectors.toSet());
        scene.populated = true;
        scene.schedulers = new Snapshot.SchedulersCgroups(1, Span.ZERO);
        scene.send(new Event.Join(
                null, new CgroupPaths(Maps.asMap(controllers, any -> Path.of("/slurm"))), null, JoinOptions.NONE));
        scene.send(new Event.Joined(false));

        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(outage));
        scene.takeOver();

        assertThat(scene.record().usage().memory().oomKills()).isEqualTo(kills);
        assertThat(scene.record().usage().cpu().total() != null).isEqualTo(cpuKnown);
        assertThat(scene.record().warnings())
                .isEqualTo(kills != null ? List.of() : List.of(cpuKnown ? Warning.KILLS_UNSEEN : Warning.PARTLY_SEEN));
    }

    @Test
    void noOutageLosesTheTotalsOfCgroupsThatAreStillThere() {
        beginStep(1);
        burn(3);
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(3600));

        assertThat(scene.job.warnings()).isEmpty();
        assertThat(scene.job.record(scene.now).usage().cpu().total()).isEqualTo(Span.seconds(3));
    }

    @Test
    void anAllocationThatIdlesBetweenStepsIsLookedAtOftenEnoughToStayWhole() {
        runStep(1, 1);
        while (Span.seconds(20).exceeds(scene.now.minus(Scene.START))) {
            scene.now = scene.job.agenda().deadlines().get(Deadline.BETWEEN_STEPS);
            scene.send(new Event.Wake(Set.of(Deadline.BETWEEN_STEPS), Set.of()));
        }
        runStep(2, 1);

        assertThat(end(SchedulerExit.UNKNOWN).usage().cpu().total()).isEqualTo(Span.seconds(2));
    }

    @ParameterizedTest
    @CsvSource({"3, 3", ",", "-60,"})
    void anEndDuringAnOutageHasTheSchedulersTimeOrNone(@Nullable Integer told, @Nullable Integer wall) {
        beginStep(1);
        removeCgroups();
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(600));
        scene.now = scene.job.agenda().deadlines().get(Deadline.EPILOG_OVERDUE);
        scene.send(new Event.Wake(Set.of(Deadline.EPILOG_OVERDUE), Set.of()));

        scene.send(new Event.Answered(
                SchedulerStatus.of(Listing.GONE).withEndedAt(told == null ? null : Instant.ofEpochSecond(told)), true));

        assertThat(scene.verdict().reason()).isEqualTo(Reason.ABANDONED);
        assertThat(scene.job.record(scene.now).wall()).isEqualTo(wall == null ? null : Span.seconds(wall));
    }

    @Test
    void itIsNotKilledBeforeTheKernelHasHadItsVictim() {
        beginStep(1);
        scene.at(1);
        scene.oom = new OomEvidence(scene.now, null, null, 0L, true, false);
        scene.look();
        assertThat(scene.verdict()).isNull();

        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @Test
    void whileSlurmHoldsItFrozenAKillIsRefusedAndNoOtherEndMakesItStuck() {
        beginStep(1);
        scene.unkillable = true;
        assertThatThrownBy(() -> scene.send(new Event.Stop(Verdict.of(Reason.KILLED))))
                .hasMessageContaining("use scancel");

        burn(6);
        scene.look();
        scene.look();
        for (boolean frozen : List.of(true, true, false)) {
            scene.unkillable = frozen;
            scene.send(new Event.Wake(Set.of(Deadline.STUCK), Set.of()));
            assertThat(scene.job.is(Job.Mark.STUCK)).isFalse();
        }

        scene.send(new Event.Wake(Set.of(Deadline.STUCK), Set.of()));
        assertThat(scene.job.is(Job.Mark.STUCK))
                .as("thawed, and still not gone")
                .isTrue();
    }

    @Test
    void aJobThatSlurmHoldsFrozenIsLookedAtUntilItIsThawed() {
        beginStep(1);
        scene.unkillable = true;
        burn(6);
        scene.look();
        scene.look();

        scene.reach(Deadline.STUCK);

        assertThat(scene.until(Deadline.STUCK)).isEqualTo(Endings.STUCK_AFTER);
    }

    @ParameterizedTest
    @EnumSource(names = {"DEVICES", "FREEZER"})
    void itsRecordSaysThatCgwardenConfinesItsGpusOnlyIfSlurmDoesNotHoldItsDevices(Controller held) {
        Job job = scene.job;
        JobState.Placement place = new JobState.Placement(null, false, new Gpus(List.of(), true), job.home());
        scene.job = JobState.initial(job.facts(), job.limits(), job.treatment(), place, null, "boot", Scene.START)
                .toNewJob();
        scene.send(new Event.Start());
        scene.work();

        scene.send(new Event.Join(null, new CgroupPaths(Map.of(held, Path.of("/slurm"))), null, JoinOptions.NONE));

        assertThat(scene.record().usage().gpus().confined()).isEqualTo(held != Controller.DEVICES);
    }
}
