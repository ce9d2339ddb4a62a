package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When each limit looks and strikes, in a job with 64 MiB, 5 s of CPU time and 10 s of wall time. */
class LimitRulesTest {
    private Scene scene = new Scene();

    private Span cpuTimer() {
        return Iterables.getLast(Iterables.filter(scene.effects, Effect.WatchCpu.class))
                .remaining();
    }

    private void use(long millis) {
        scene.now = Scene.START.plus(Span.millis(millis));
        scene.cpu = Span.millis(millis);
        scene.look();
    }

    private void setSoftLimit(long seconds) {
        Limits limits = scene.job.limits();
        scene.update(SampleLimits.withCpuTime(
                limits, limits.cpuTime(), new Limit<>(Span.seconds(seconds), Source.REQUEST, false)));
        scene.work();
    }

    private void hold(long mebibytes) {
        Size held = Size.mebibytes(mebibytes);
        scene.sample = new CounterSample(
                new MemorySample(held, Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, held, null),
                held,
                1.0,
                0L,
                null,
                WaitCounters.UNKNOWN);
    }

    @Test
    void theCpuTimerStopsJustShortOfTheLimitForACensusAndIsOffWhileReadingsFail() {
        use(1000);
        assertThat(cpuTimer()).isEqualTo(Span.millis(3960));

        use(4960);
        assertThat(scene.begun).contains(Task.CENSUS);
        assertThat(cpuTimer()).isEqualTo(Span.millis(40));

        scene.cpu = Span.seconds(11_955);
        scene.look();
        assertThat(cpuTimer()).isEqualTo(Span.UNLIMITED);
    }

    @Test
    void aFirstReadingAtTheLimitIsFollowedAtOnceByASecond() {
        use(5000);
        assertThat(scene.until(Deadline.TIME_IS_UP)).isEqualTo(Span.ZERO);

        scene.reach(Deadline.TIME_IS_UP);

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.CPU_TIME_LIMIT));
        assertThat(scene.job.exitStatus()).isEqualTo(137);
    }

    @Test
    void aJobThatHasFinishedIsNotLookedAtForItsLimitAndOneWithLeftoversWaitsSixteenTimesForItsReport() {
        scene.exit();
        scene.reach(Deadline.WALL_LIMIT);
        assertThat(scene.until(Deadline.TIME_IS_UP)).isNull();

        scene.populated = true;
        scene.look();
        for (int looks = 0; looks < 100 && scene.verdict() == null; looks++) {
            scene.reach(Deadline.TIME_IS_UP);
        }

        assertThat(scene.verdict()).isEqualTo(Verdict.probably(Reason.WALL_TIME_LIMIT));
        assertThat(scene.record().wall()).isEqualTo(Span.millis(10_800));
    }

    @Test
    void aWallLimitThatIsTheSchedulersIsNotEnforced() {
        scene.update(scene.job.limits().withWallTime(scene.job.limits().wallTime(), true));
        scene.at(60);
        scene.look();

        assertThat(scene.verdict()).isNull();
    }

    @Test
    void aSchedulersJobThatNoProcessHasJoinedIsNotSaidToBeKilled() {
        scene = new Scene(
                Mode.ENFORCE,
                OnOom.JOB,
                new Origin(Scheduler.SLURM, new JobId("7"), false, null, null, Map.of()),
                Scene.Stage.STARTED);
        scene.populated = false;
        scene.reach(Deadline.WALL_LIMIT);
        scene.send(new Event.Answered(SchedulerStatus.of(Listing.LISTED), true));

        assertThat(scene.verdict()).isNull();
    }

    @Test
    void theSoftSignalIsSavedBeforeItIsSentAndSentAgainOnlyForARaisedLimit() {
        setSoftLimit(2);
        use(2000);
        use(2000);
        assertThat(scene.begun).doesNotContain(Task.SIGNAL_SOFT_LIMIT);
        scene.work();
        assertThat(scene.begun).containsOnlyOnce(Task.SIGNAL_SOFT_LIMIT);
        assertThat(scene.log()).contains("INFO reached its soft CPU time limit of 2 s: sending SIGXCPU");

        scene.takeOver();
        setSoftLimit(2);
        use(2500);
        assertThat(scene.job.agenda().has(Task.SIGNAL_SOFT_LIMIT)).isFalse();
        assertThat(scene.begun).doesNotContain(Task.SIGNAL_SOFT_LIMIT);

        setSoftLimit(3);
        use(3000);
        use(3000);
        scene.work();
        assertThat(scene.begun).containsOnlyOnce(Task.SIGNAL_SOFT_LIMIT);
        scene.exit();
        scene.report(Scene.LAUNCHER.pid(), Signal.XCPU.number(), 3);
        assertThat(scene.verdict()).isEqualTo(Verdict.softCpuLimit());
    }

    @Test
    void anAuditLooksAtMemoryUntilTheJobHoldsMoreThanItsLimitAndSwap() {
        scene = new Scene(Mode.AUDIT, OnOom.JOB);
        scene.update(scene.job.limits().withSwap(new Limit<>(Size.mebibytes(6), Source.REQUEST, false)));
        hold(70);
        scene.reach(Deadline.AUDITED_MEMORY);
        assertThat(scene.job.exceeded()).isEmpty();
        assertThat(scene.until(Deadline.AUDITED_MEMORY)).isEqualTo(Span.millis(500));

        hold(71);
        scene.reach(Deadline.AUDITED_MEMORY);

        assertThat(scene.job.exceeded()).containsExactly(Reason.MEMORY_LIMIT);
        assertThat(scene.until(Deadline.AUDITED_MEMORY)).isNull();
        assertThat(scene.log()).containsOnlyOnce("INFO would have been killed (memory-limit), but is only audited");
        assertThat(new Scene().until(Deadline.AUDITED_MEMORY)).isNull();
    }

    @ParameterizedTest
    @CsvSource({"true, true", "false, false"})
    void anAuditNotesAKillOnlyForTheJobsOwnLimit(boolean own, boolean noted) {
        scene = new Scene(Mode.AUDIT, OnOom.JOB);
        scene.oom = new OomEvidence(own ? scene.now : null, null, null, 1L, false, false);
        scene.look();

        assertThat(scene.job.exceeded().contains(Reason.MEMORY_LIMIT)).isEqualTo(noted);
        assertThat(scene.verdict()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"1, MEMORY_LIMIT, true", "20, MEMORY_LIMIT, false", "40, SIGNALLED, true"})
    void inAJobThatGoesOnACommandThatDiesSoonAfterAnOomKillWasItsVictim(int later, Reason reason, boolean certain) {
        scene = new Scene(Mode.ENFORCE, OnOom.PROCESS);
        scene.update(Limits.none(Source.REQUEST));
        scene.at(1);
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();
        assertThat(scene.log()).contains("INFO: the kernel killed a process (memory-limit); the job goes on");
        assertThat(scene.begun).contains(Task.CENSUS);

        scene.at(1 + later);
        scene.exit();
        scene.report(Scene.LAUNCHER.pid(), 9, 1 + later);

        assertThat(scene.verdict().reason()).isEqualTo(reason);
        assertThat(scene.verdict().certain()).isEqualTo(certain);
    }

    @Test
    void aShortageThatTheJobHasSurvivedDoesNotEndItOnceItsOwnerWantsWholeJobKills() {
        scene = new Scene(Mode.ENFORCE, OnOom.PROCESS);
        scene.at(1);
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();
        scene.at(5);
        scene.look();

        scene.send(new Event.Join(null, CgroupPaths.NONE, null, new JoinOptions(OnOom.JOB, null, null)));
        scene.look();
        assertThat(scene.verdict()).isNull();

        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();
        assertThat(scene.verdict()).as("a new one, before its victim").isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @Test
    void aShortageIsLookedAtEverMoreRarelyUntilItsKillIsOverdue() {
        scene.at(1);
        scene.oom = new OomEvidence(null, scene.now, null, 0L, false, true);
        scene.update(Limits.none(Source.REQUEST));
        List<Span> pauses = new ArrayList<>();
        while (pauses.size() < 100 && scene.until(Deadline.OOM_KILL) != null) {
            pauses.add(scene.until(Deadline.OOM_KILL));
            scene.reach(Deadline.OOM_KILL);
        }

        assertThat(pauses).startsWith(Span.millis(2), Span.millis(6), Span.millis(18));
        assertThat(scene.now).isEqualTo(Scene.START.plus(Span.seconds(11)));
    }

    @Test
    void aReadingThatFailsIsLoggedOnceAndTriedEverMoreRarely() {
        scene.update(Limits.none(Source.REQUEST));
        scene.failure = "too many open files";
        scene.cpu = null;
        scene.look();
        List<Span> pauses = new ArrayList<>();
        for (int tries = 0; tries < 14; tries++) {
            pauses.add(scene.until(Deadline.RETRY));
            scene.reach(Deadline.RETRY);
        }
        scene.failure = null;
        scene.cpu = Span.ZERO;
        scene.reach(Deadline.RETRY);

        assertThat(pauses)
                .startsWith(Span.millis(1), Span.millis(1), Span.millis(2))
                .endsWith(Span.seconds(2));
        assertThat(scene.log())
                .containsOnlyOnce("WARN: too many open files; it is left alone while that is tried again");
        assertThat(scene.until(Deadline.RETRY)).isNull();
        assertThat(scene.job.waits().failingSince()).isNull();
        assertThat(scene.job.warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"11955, an impossible 11955 s", ", not a number"})
    void anImpossibleCpuReadingIsLoggedOnceAndLeavesTheTotalUnknownOnlyIfItLasts(@Nullable Long seconds, String what) {
        use(1000);
        scene.cpu = seconds == null ? null : Span.seconds(seconds);
        scene.exit();
        scene.report(Scene.LAUNCHER.pid(), 0, 1);
        scene.work();

        assertThat(scene.log())
                .containsOnlyOnce("WARN: rejected a CPU reading (" + what + "); the last good one was 1 s, 0 s ago");
        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        assertThat(scene.record().warnings()).containsExactly(Warning.BAD_CPU_READING, Warning.PARTLY_SEEN);
        assertThat(scene.record().usage().cpu().total()).isNull();
    }

    @Test
    void theCpuTimerIsSetOnlyFromAReadingOfTheCounter() {
        Scene run = new Scene();
        run.effects.clear();
        run.parts = Set.of(Snapshot.Part.OOM);
        run.cpu = null;
        run.look();
        assertThat(run.effects).noneMatch(Effect.WatchCpu.class::isInstance);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCpuLimitIsNotLookedAtWithoutPauseOnceTheJobIsEmptyOrItsCounterFails(boolean fails) {
        Scene run = new Scene();
        run.at(6);
        run.cpu = Span.seconds(5);
        run.exit();
        run.look();
        run.cpu = fails ? null : run.cpu;

        run.reach(Deadline.TIME_IS_UP);

        assertThat(run.verdict()).isNull();
        assertThat(run.until(Deadline.TIME_IS_UP)).isNull();
    }

    @Test
    void otherLooksDoNotPutOffAnAuditsLookAtMemory() {
        Scene audited = new Scene(Mode.AUDIT, OnOom.JOB);
        Span due = audited.now.plus(audited.until(Deadline.AUDITED_MEMORY));
        audited.now = audited.now.plus(Span.millis(100));

        audited.look();

        assertThat(audited.now.plus(audited.until(Deadline.AUDITED_MEMORY))).isEqualTo(due);
    }
}
