package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntConsumer;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.observe.Inspection;
import org.cgwarden.observe.Observation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A job with an idle limit of 100 s, which lives from one second to the next. */
class IdleRuleTest {
    private static final Limit<Span> LIMIT = new Limit<>(Span.seconds(100), Source.REQUEST, false);
    private static final Limits NONE = Limits.none(Source.REQUEST);
    private static final Limits IDLE = SampleLimits.withIdleTime(NONE, LIMIT, NONE.gpuIdleTime());
    private static final JobTreatment PLAIN = JobTreatment.fixed(OnOom.JOB);
    private static final List<GpuUse> TWO_GPUS = List.of(GpuUse.of(gpu(0)), GpuUse.of(gpu(1)));

    private Scene scene = Scene.running(IDLE, Mode.ENFORCE, PLAIN, null, Gpus.NONE);
    private int second;
    private long cpuMillis;
    private long bytes;
    private long keys;
    private boolean readable = true;
    private boolean opensGpu;
    private boolean wantsCpu;
    private SchedulerStatus word = SchedulerStatus.of(Listing.LISTED);
    private Map<String, GpuReading> gpus = Map.of();

    private static Gpu gpu(int index) {
        return new Gpu(index, "/dev/nvidia" + index, Gpu.NVIDIA_MAJOR, index, null, "", CpuSet.EMPTY);
    }

    /** Stops early if the job ends. */
    private void liveUntil(int last, IntConsumer program) {
        while (second < last && scene.verdict() == null) {
            scene.at(++second);
            program.accept(second);
            scene.cpu = Span.millis(cpuMillis);
            if (!gpus.isEmpty() && second % 10 == 0) {
                scene.send(new Event.Wake(Set.of(), Set.of(Observation.Look.GPUS)));
                scene.send(new Event.Inspected(Task.READ_GPUS, new Inspection.GpuReadings(gpus)));
            }
            Span due = scene.job.agenda().deadlines().get(Deadline.IDLE);
            if (due != null && !due.exceeds(scene.now)) {
                scene.send(new Event.Wake(Set.of(Deadline.IDLE), Set.of()));
            }
            if (scene.job.agenda().has(Task.ASK_SCHEDULER)) {
                scene.send(new Event.Answered(word, true));
            }
            if (scene.job.agenda().has(Task.PROBE)) {
                scene.send(new Event.Probed(
                        readable ? new Activity(1, new Size(bytes), keys, opensGpu, wantsCpu) : null, scene.now));
            }
        }
    }

    private void sleepUntil(int last) {
        liveUntil(last, any -> {});
    }

    private void useGpus(double first, double other) {
        gpus = Map.of(
                TWO_GPUS.get(0).device(),
                new GpuReading(0, null, null, 0.0, null, null, first),
                TWO_GPUS.get(1).device(),
                new GpuReading(1, null, null, other, null, null, other));
    }

    private long warnings() {
        return scene.effects.stream().filter(Effect.TellIdle.class::isInstance).count();
    }

    private void expectEndedAfter(int idleSince) {
        sleepUntil(1000);
        assertThat(scene.verdict()).extracting(Verdict::reason).isEqualTo(Reason.IDLE_LIMIT);
        assertThat(second).isBetween(idleSince + 100, idleSince + 110);
    }

    @Test
    void aSleeperIsWarnedOnceHalfWayAndEndedWithinATenthOfItsLimit() {
        sleepUntil(49);
        assertThat(warnings()).isZero();
        sleepUntil(60);
        assertThat(warnings()).isOne();
        assertThat(scene.record().idle().job()).isBetween(Span.seconds(50), Span.seconds(60));

        expectEndedAfter(0);
        assertThat(warnings()).isOne();
    }

    @ParameterizedTest
    @CsvSource({"0", "10"})
    void aJobThatIsStarvedOfCpuTimeIsNotEnded(long millisEachSecond) {
        sleepUntil(90);
        wantsCpu = true;
        liveUntil(300, any -> cpuMillis += millisEachSecond);

        assertThat(scene.verdict()).isNull();
    }

    @Test
    void aJobThatItsSchedulerIsEndingIsLeftToIt() {
        scene = Scene.running(IDLE, Mode.ENFORCE, PLAIN, Scene.SLURM, Gpus.NONE);
        word = word.endingAs(Verdict.of(Reason.ENDED_BY_SCHEDULER));

        sleepUntil(300);

        assertThat(scene.verdict()).isNull();
    }

    @Test
    void aHeartbeatKeepsNoJobAlive() {
        liveUntil(1000, now -> {
            cpuMillis += now % 10 == 0 ? 100 : 0;
            bytes += now % 10 == 0 ? 4096 : 0;
        });

        assertThat(second).isBetween(100, 110);
    }

    @ParameterizedTest
    @CsvSource({"4000, 0, 0", "1, 4000000, 0", "1, 0, 1"})
    void aBurstOfWorkDataOrTypingStartsTheCountAgain(long millis, long data, long typed) {
        liveUntil(400, now -> {
            if (now % 80 == 0) {
                cpuMillis += millis / 2 + 1;
                bytes += data;
                keys += typed;
            }
        });
        assertThat(scene.verdict()).isNull();
        assertThat(warnings()).isEqualTo(5);

        expectEndedAfter(400);
    }

    @Test
    void processesThatCannotBeReadAndAGpuThatIsNotReadAreNoEvidence() {
        readable = false;
        sleepUntil(300);
        readable = true;
        opensGpu = true;
        liveUntil(600, any -> cpuMillis++);

        assertThat(scene.verdict()).isNull();
        assertThat(scene.record().idle().job()).isNull();
    }

    @Test
    void timeWithNoAgentOrWithStoppedProcessesIsNotIdleness() {
        sleepUntil(90);
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(110));
        second = 200;
        sleepUntil(290);
        scene.stopped = true;
        sleepUntil(500);
        scene.stopped = false;

        expectEndedAfter(500);
    }

    @ParameterizedTest
    @CsvSource({"AUDIT, 1, 0", "ENFORCE, 2, 1"})
    void anAuditedJobAndOnePartOfAJobAreOnlyReported(Mode mode, int nodes, int told) {
        Origin origin = new Origin(
                Scheduler.SLURM,
                new JobId("7"),
                true,
                nodes > 1 ? new Spread("n1", nodes, null) : null,
                null,
                Map.of());
        scene = Scene.running(IDLE, mode, PLAIN, origin, Gpus.NONE);

        sleepUntil(300);

        assertThat(scene.verdict()).isNull();
        assertThat(scene.record().wording().exceeded()).containsExactly("idle-limit");
        assertThat(warnings()).isEqualTo(told);
    }

    @Test
    void aJobWhoseGpusWorkIsNotIdleHoweverStillItsProcessesAre() {
        scene = Scene.running(IDLE, Mode.ENFORCE, PLAIN, null, new Gpus(TWO_GPUS, true));
        useGpus(0.9, 0);
        sleepUntil(300);
        useGpus(0.02, 0);

        expectEndedAfter(300);
    }

    @Test
    void gpusAreIdleOnlyWhileAllAreReadAndUnusedWhateverTheCpusDo() {
        scene = Scene.running(
                SampleLimits.withIdleTime(NONE, NONE.idleTime(), LIMIT),
                Mode.ENFORCE,
                PLAIN,
                null,
                new Gpus(TWO_GPUS, true));
        IntConsumer busy = any -> cpuMillis += 900;
        useGpus(0, 0.5);
        liveUntil(200, busy);
        useGpus(0, 0);
        liveUntil(280, busy);
        gpus = Map.of();
        liveUntil(300, busy);
        useGpus(0, 0);
        liveUntil(380, busy);
        gpus = Maps.filterKeys(gpus, TWO_GPUS.get(0).device()::equals);
        liveUntil(600, busy);
        useGpus(0, 0);
        liveUntil(1000, busy);

        assertThat(second).isBetween(700, 720);
        assertThat(scene.verdict()).isEqualTo(new Verdict(Reason.IDLE_LIMIT, true, false, Detail.IDLE_GPUS));
    }
}
