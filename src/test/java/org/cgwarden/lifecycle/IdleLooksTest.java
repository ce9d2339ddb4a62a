package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.observe.Inspection;
import org.cgwarden.observe.Observation;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** When a job with an idle limit of 100 s is looked at, and which evidence may end it. Its first look is at 4 s. */
class IdleLooksTest {
    private static final Limits NONE = Limits.none(Source.REQUEST);
    private static final Limits IDLE = idleFor(100);
    private static final JobTreatment PLAIN = JobTreatment.fixed(OnOom.JOB);
    private static final GpuUse GPU =
            GpuUse.of(new Gpu(0, "/dev/nvidia0", Gpu.NVIDIA_MAJOR, 0, null, "", CpuSet.EMPTY));

    private final List<Span> looks = new ArrayList<>();
    private Scene scene = start(IDLE, null);
    private Activity activity = new Activity(1, Size.ZERO, 0, false, false);

    private static Limits idleFor(long seconds) {
        return SampleLimits.withIdleTime(
                NONE, new Limit<>(Span.seconds(seconds), Source.REQUEST, false), NONE.gpuIdleTime());
    }

    private static Scene start(Limits limits, @Nullable Origin origin) {
        return Scene.running(limits, Mode.ENFORCE, PLAIN, origin, Gpus.NONE);
    }

    /** Takes each look at the time that the job has asked for, and answers its probes and questions at once. */
    private void sleepUntil(long seconds) {
        Span last = Scene.START.plus(Span.seconds(seconds));
        while (looks.size() < 1000
                && scene.job.agenda().has(Deadline.IDLE)
                && !scene.now.plus(scene.until(Deadline.IDLE)).exceeds(last)) {
            scene.reach(Deadline.IDLE);
            looks.add(age());
            answerProbe();
            if (scene.job.agenda().has(Task.ASK_SCHEDULER)) {
                scene.send(new Event.Answered(SchedulerStatus.of(Listing.LISTED), true));
            }
        }
    }

    private void answerProbe() {
        if (scene.job.agenda().has(Task.PROBE)) {
            scene.sendWithoutLook(new Event.Probed(activity, scene.now));
        }
    }

    private Span age() {
        return scene.now.minus(Scene.START);
    }

    private void shareNodeWith(int others) {
        scene.node = new Snapshot.Node(
                scene.node.online(),
                scene.node.usable(),
                scene.node.abandonAfter(),
                others + 1,
                true,
                scene.node.idle());
    }

    private void expectEndedBetween(long first, long last) {
        sleepUntil(1000);
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.IDLE_LIMIT));
        assertThat(age()).isBetween(Span.seconds(first), Span.seconds(last));
    }

    private void startEmpty(boolean allocation, boolean heard) {
        Origin origin = Scene.SLURM.with(null, allocation ? Map.of(Origin.INTERACTIVE, "") : Map.of());
        Snapshot.Steps none = heard ? new Snapshot.Steps(0, 0, 0, 0, false, false) : null;
        scene = Scene.prologued(origin, Home.Watched.expected(Span.UNLIMITED), Mode.ENFORCE, PLAIN, none);
        scene.update(IDLE);
        activity = new Activity(0, Size.ZERO, 0, false, false);
    }

    /** The job has a GPU idle limit of 100 s, and its GPU is read every 10 s. */
    private void leaveGpuUnusedFor(long seconds) {
        scene = Scene.running(
                SampleLimits.withIdleTime(NONE, NONE.idleTime(), IDLE.idleTime()),
                Mode.ENFORCE,
                PLAIN,
                null,
                new Gpus(List.of(GPU), true));
        Inspection.GpuReadings unused =
                new Inspection.GpuReadings(Map.of(GPU.device(), new GpuReading(0, null, null, 0.0, null, null, 0.0)));
        for (long at = 0; at <= seconds; at += 10) {
            scene.at(at);
            scene.sendWithoutLook(new Event.Wake(Set.of(), Set.of(Observation.Look.GPUS)));
            scene.sendWithoutLook(new Event.Inspected(Task.READ_GPUS, unused));
        }
    }

    @Test
    void aSleeperIsProbedAtFirstAndAtItsLimitAndEndsAtTheLookThatFollows() {
        sleepUntil(1000);

        assertThat(scene.begun).filteredOn(Task.PROBE::equals).hasSizeBetween(2, 3);
        assertThat(looks).contains(Span.seconds(54)).endsWith(Span.seconds(104), Span.millis(104_020));
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.IDLE_LIMIT));
    }

    @Test
    void aLimitOfOneSecondIsKeptAsCloselyAsALongOne() {
        scene = start(idleFor(1), null);

        sleepUntil(10);

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.IDLE_LIMIT));
        assertThat(age()).isBetween(Span.seconds(1), Span.millis(1100));
    }

    @Test
    void aJobWithNoLimitShowsItsIdleTimeFromLooksThatAreASecondOrMoreApart() {
        scene = start(NONE, null);
        scene.now = scene.now.plus(Span.millis(500));
        scene.look();
        assertThat(scene.begun).doesNotContain(Task.PROBE);

        scene.at(10);
        scene.look();
        answerProbe();
        scene.at(600);
        scene.look();

        assertThat(scene.record().idle().job()).isEqualTo(Span.seconds(590));
    }

    @ParameterizedTest
    @CsvSource({"63, 4", "64, 46"})
    void onACrowdedNodeASleeperIsLookedAtNextHalfWayToItsLimit(int others, long pause) {
        shareNodeWith(others);

        sleepUntil(4);

        assertThat(scene.until(Deadline.IDLE)).isEqualTo(Span.seconds(pause));
        expectEndedBetween(104, 105);
    }

    @Test
    void onACrowdedNodeAJobThatUsesALittleCpuTimeIsStillLookedAtOften() {
        shareNodeWith(100);
        scene.cpu = Span.millis(1);

        sleepUntil(4);

        assertThat(scene.until(Deadline.IDLE)).isEqualTo(Span.seconds(4));
    }

    @Test
    void theSchedulerIsAskedOnlyOnceTheLimitIsReached() {
        scene = start(IDLE, Scene.SLURM);
        sleepUntil(103);
        assertThat(scene.begun).doesNotContain(Task.ASK_SCHEDULER);

        expectEndedBetween(104, 105);
        assertThat(scene.begun).contains(Task.ASK_SCHEDULER);
    }

    @ParameterizedTest
    @CsvSource({"106, true", "107, false"})
    void aJobWhoseCpuTimeCannotBeReadIsNotEndedOnEvidenceOlderThanTwoSeconds(long at, boolean ended) {
        sleepUntil(104);
        scene.cpu = null;
        scene.failure = "too many open files";

        scene.at(at);
        scene.look();

        assertThat(scene.record().endedAs(Reason.IDLE_LIMIT)).isEqualTo(ended);
    }

    @ParameterizedTest
    @CsvSource({"115, true", "116, false"})
    void aJobIsNotEndedOnAReadingOfItsGpusThatIsOlderThanFifteenSeconds(long at, boolean ended) {
        leaveGpuUnusedFor(100);

        scene.at(at);
        scene.look();

        assertThat(scene.record().endedAs(Reason.IDLE_LIMIT)).isEqualTo(ended);
    }

    @ParameterizedTest
    @CsvSource({"true, true, true", "false, true, false", "true, false, false"})
    void anEmptyJobIsIdleOnlyIfItIsAnAllocationWhoseStepsTheAgentHearsOf(
            boolean allocation, boolean heard, boolean ended) {
        startEmpty(allocation, heard);

        sleepUntil(300);

        assertThat(scene.record().endedAs(Reason.IDLE_LIMIT)).isEqualTo(ended);
        assertThat(scene.effects.contains(new Effect.TellIdle())).isEqualTo(ended);
    }

    @Test
    void anAllocationIsNotEndedWhileItsProcessesCannotBeListed() {
        startEmpty(true, true);
        scene.populated = null;

        sleepUntil(300);

        assertThat(scene.verdict()).isNull();
    }

    @Test
    void aJobWithAProcessOutsideItsCgroupsIsNeverTakenForIdle() {
        scene.send(new Event.Join(
                null, CgroupPaths.NONE, null, new JoinOptions(null, null, Warning.leftInCgroupOf("LSF"))));
        scene.send(new Event.Joined(false));

        sleepUntil(300);

        assertThat(scene.verdict()).isNull();
        assertThat(scene.record().idle().job()).isNull();
    }

    @Test
    void aProcessThatJoinsStartsTheCountAgain() {
        sleepUntil(90);

        scene.join();

        expectEndedBetween(190, 195);
    }

    @Test
    void aStepThatBeginsStartsTheCountAgain() {
        sleepUntil(90);

        scene.steps = new Snapshot.Steps(1, 0, 0, 0, true, true);
        scene.look();

        expectEndedBetween(190, 195);
    }

    @Test
    void aSuspensionStartsTheCountAgainEvenIfNoLookFallsInIt() {
        sleepUntil(90);

        scene.sendWithoutLook(new Event.Suspend());

        assertThat(scene.record().idle().job()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"100, 104", "50, 140"})
    void anUpdateStartsTheCountAgainOnlyIfItChangesTheIdleLimit(long limit, long endsAt) {
        sleepUntil(90);

        scene.update(idleFor(limit));

        expectEndedBetween(endsAt, endsAt + 5);
    }

    @Test
    void aGpuIdleLimitThatWouldEndTheJobAtOnceIsRefused() {
        leaveGpuUnusedFor(60);
        LimitValues change =
                new LimitValues(null, null, null, null, null, null, null, null, null, null, Span.seconds(60));

        assertThatThrownBy(() -> scene.send(new Event.Update(change)))
                .hasMessageContaining("has already used 60 s of GPU idle time");
    }

    @Test
    void aLauncherThatHoldsBackItsReportDelaysTheEndByLessThanASecond() {
        scene.running.put(Scene.CHILD, false);
        sleepUntil(103);
        assertThat(scene.until(Deadline.TIME_IS_UP)).isNull();
        sleepUntil(105);
        assertThat(scene.verdict()).isNull();

        for (int waits = 0; waits < 100 && scene.verdict() == null; waits++) {
            scene.reach(Deadline.TIME_IS_UP);
        }

        assertThat(scene.verdict()).extracting(Verdict::reason).isEqualTo(Reason.IDLE_LIMIT);
        assertThat(age()).isLessThan(Span.seconds(105));
    }
}
