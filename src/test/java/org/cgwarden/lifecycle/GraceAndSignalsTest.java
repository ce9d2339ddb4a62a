package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.Census;
import org.cgwarden.model.usage.FirstProcess;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.Programs;
import org.cgwarden.observe.Inspection;
import org.cgwarden.observe.Observation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A job with 100 s of wall time and 50 s of CPU time, which is warned or given time to end. */
class GraceAndSignalsTest {
    private static final Limits NONE = Limits.none(Source.REQUEST);
    private static final Limits LIMITS =
            SampleLimits.withCpuTime(NONE.withWallTime(limit(100), false), limit(50), NONE.cpuTimeSoft());
    private static final JobTreatment SCRIPT =
            new JobTreatment(OnOom.JOB, false, Summary.ALWAYS, JobKind.SCRIPT, List.of(), Reruns.NONE);
    private static final JobTreatment WARNED = SCRIPT.with(EarlySignal.parse("USR1@20s"));
    private static final Origin SLURM =
            new Origin(Scheduler.SLURM, new JobId("7"), true, null, null, Map.of(Origin.KILL_WAIT, "30"));

    private SchedulerStatus word = SchedulerStatus.of(Listing.LISTED);
    private Scene scene = start(WARNED, Mode.ENFORCE);

    private static Limit<Span> limit(long seconds) {
        return new Limit<>(Span.seconds(seconds), Source.REQUEST, false);
    }

    private static Scene start(JobTreatment treatment, Mode mode) {
        return Scene.running(LIMITS, mode, treatment, SLURM, Gpus.NONE);
    }

    private void lookAt(long seconds) {
        scene.at(seconds);
        scene.look();
        if (scene.job.agenda().has(Task.ASK_SCHEDULER)) {
            scene.send(new Event.Answered(word, true));
        }
        scene.work();
    }

    private void findFirstProcess(FirstProcess first) {
        Census census = new Census(List.of(), Programs.NONE, null, first);
        scene.send(new Event.Wake(Set.of(), Set.of(Observation.Look.CENSUS)));
        scene.send(new Event.Inspected(
                scene.job.agenda().has(Task.SURVEY) ? Task.SURVEY : Task.CENSUS,
                new Inspection.Processes(census, null)));
    }

    private void expectReason(Reason reason) {
        assertThat(scene.verdict()).extracting(Verdict::reason).isEqualTo(reason);
    }

    @Test
    void theOwnersSignalIsSavedAndThenSentOnceUnlessTheLimitIsRaised() {
        assertThat(scene.until(Deadline.OWNERS_SIGNAL)).isEqualTo(Span.seconds(80));
        scene.reach(Deadline.OWNERS_SIGNAL);
        assertThat(scene.begun).contains(Task.SAVE).doesNotContain(Task.SEND_OWNERS_SIGNAL);
        scene.work();
        assertThat(scene.begun).containsOnlyOnce(Task.SEND_OWNERS_SIGNAL);
        assertThat(scene.log()).contains("INFO is warned of its limit (wall-time-limit)");

        scene.takeOver();
        lookAt(90);
        assertThat(scene.begun).doesNotContain(Task.SEND_OWNERS_SIGNAL);
        scene.update(LIMITS.withWallTime(limit(200), false));
        assertThat(scene.until(Deadline.OWNERS_SIGNAL)).isEqualTo(Span.seconds(90));
    }

    @ParameterizedTest
    @CsvSource({"ENFORCE, 29, false", "ENFORCE, 30, true", "AUDIT, 30, false"})
    void theOwnersSignalComesBeforeTheCpuLimitToo(Mode mode, long used, boolean sent) {
        scene = start(WARNED, mode);
        scene.cpu = Span.seconds(used);

        lookAt(40);

        assertThat(scene.begun.contains(Task.SEND_OWNERS_SIGNAL)).isEqualTo(sent);
    }

    @Test
    void aStoppedJobIsWarnedWhenItGoesOn() {
        scene.stopped = true;
        scene.reach(Deadline.OWNERS_SIGNAL);
        scene.work();
        assertThat(scene.begun).doesNotContain(Task.SEND_OWNERS_SIGNAL);
        assertThat(scene.until(Deadline.OWNERS_SIGNAL)).isEqualTo(Span.seconds(1));

        scene.stopped = false;
        scene.reach(Deadline.OWNERS_SIGNAL);
        scene.work();
        assertThat(scene.begun).contains(Task.SEND_OWNERS_SIGNAL);
    }

    @ParameterizedTest
    @CsvSource({"59, USR1, SIGNALLED", "60, USR1, WALL_TIME_LIMIT", "60, TERM, SIGNALLED"})
    void aCommandThatDiesOfItsSchedulersWarningHasTheLimitsReason(long at, Signal signal, Reason reason) {
        scene = start(
                SCRIPT.with(new EarlySignal(Signal.USR1, Span.ZERO, Span.seconds(60), Recipients.ALL)), Mode.ENFORCE);
        lookAt(at);

        scene.exit();
        scene.report(Scene.LAUNCHER.pid(), signal.number(), at);

        expectReason(reason);
    }

    @Test
    void aJobHasSlurmsKillWaitOnceAlsoUnderALaterAgent() {
        lookAt(100);
        assertThat(scene.begun).containsOnlyOnce(Task.BEGIN_GRACE);
        assertThat(scene.log()).contains("INFO has reached a limit (wall-time-limit), and has 30 s to end");
        scene.takeOver();
        scene.reach(Deadline.GRACE);
        assertThat(scene.until(Deadline.GRACE)).isEqualTo(Span.millis(200));
        lookAt(129);
        assertThat(scene.verdict()).isNull();

        lookAt(130);
        assertThat(scene.begun).doesNotContain(Task.BEGIN_GRACE);
        expectReason(Reason.WALL_TIME_LIMIT);
    }

    @Test
    void aCancelledJobKeepsTheTimeThatItsSchedulerHasGivenItToEnd() {
        word = word.endingAs(Verdict.of(Reason.ENDED_BY_SCHEDULER));

        lookAt(100);
        lookAt(200);

        assertThat(scene.begun).doesNotContain(Task.BEGIN_GRACE);
        assertThat(scene.verdict()).isNull();
    }

    @Test
    void aJobThatEndsWellInItsGraceStillHasTheLimitsReason() {
        lookAt(100);

        scene.exit();
        scene.report(Scene.LAUNCHER.pid(), 0, 100);

        expectReason(Reason.WALL_TIME_LIMIT);
    }

    @ParameterizedTest
    @CsvSource({
        "SCRIPT, false, true, true",
        "WORKFLOW, false, false, true",
        "INTERACTIVE, false, false, false",
        "INTERACTIVE, true, true, true",
        "WORKFLOW, true, true, true"
    })
    void anOomKillTakesWhatTheKindOfJobNeedsUnlessOnOomIsStated(
            JobKind kind, boolean stated, boolean endsAtOnce, boolean endsLater) {
        scene = start(stated ? SCRIPT.wishing(OnOom.JOB) : SCRIPT, Mode.ENFORCE);
        findFirstProcess(new FirstProcess(kind, null));
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);

        lookAt(0);
        assertThat(scene.verdict() != null).isEqualTo(endsAtOnce);
        lookAt(30);
        assertThat(scene.record().endedAs(Reason.MEMORY_LIMIT)).isEqualTo(endsLater);
    }

    @ParameterizedTest
    @CsvSource({"50, 1", "60, 2"})
    void theOwnersSignalIsSentAgainAfterAnUpdateOnlyIfALimitWasRaised(long cpuLimit, int signals) {
        lookAt(80);

        scene.update(SampleLimits.withCpuTime(LIMITS, limit(cpuLimit), NONE.cpuTimeSoft()));
        lookAt(81);

        assertThat(scene.begun).filteredOn(Task.SEND_OWNERS_SIGNAL::equals).hasSize(signals);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theSignalInAnSbatchLineIsSentOnlyToAJobOfSlurms(boolean slurms) {
        scene = Scene.running(LIMITS, Mode.ENFORCE, SCRIPT, slurms ? SLURM : null, Gpus.NONE);
        findFirstProcess(new FirstProcess(
                JobKind.SCRIPT, EarlySignal.ofSlurm("B:USR1@30").orElseThrow()));

        lookAt(70);

        assertThat(scene.begun.contains(Task.SEND_SCHEDULERS_SIGNAL)).isEqualTo(slurms);
    }

    @Test
    void aJobInItsGraceEndsWithItsLastCommandThoughOtherProcessesRemain() {
        scene = Scene.prologued(SLURM, new Home.Owned());
        scene.update(LIMITS);
        scene.populated = true;
        scene.join();
        lookAt(100);
        assertThat(scene.verdict()).isNull();

        scene.running.put(Scene.CHILD, false);
        scene.report(Scene.LAUNCHER.pid(), 0, 100);

        expectReason(Reason.WALL_TIME_LIMIT);
    }

    @Test
    void theLastHookOfAJobInItsGraceIsToldWhyTheJobEnds() {
        assertThat(scene.job.recordForHook(scene.now, Instant.EPOCH)).isEqualTo(scene.record());

        lookAt(100);
        JobRecord told = scene.job.recordForHook(scene.now, Instant.EPOCH);
        assertThat(told.verdict()).isEqualTo(Verdict.of(Reason.WALL_TIME_LIMIT));
        assertThat(told.wall()).isEqualTo(Span.seconds(100));

        lookAt(130);
        assertThat(scene.job.recordForHook(scene.now, Instant.EPOCH)).isEqualTo(scene.record());
    }

    @ParameterizedTest
    @CsvSource({"SCRIPT, JOB", "WORKFLOW, PROCESS", "INTERACTIVE, PROCESS"})
    void theKernelMayTakeAWholeJobOnlyIfNoWrapperOrShellMustSurvive(JobKind kind, OnOom victims) {
        scene = start(SCRIPT.foundToBe(kind), Mode.ENFORCE);

        assertThat(scene.job.kernelsVictims()).isEqualTo(victims);
    }

    @Test
    void aSchedulerThatKeepsTheWallLimitSendsItsOwnSignalAndCgwardenOnlyTheOwners() {
        JobTreatment both = WARNED.with(EarlySignal.ofSlurm("B:USR2@30").orElseThrow());
        scene = Scene.running(LIMITS.withWallTime(limit(100), true), Mode.ENFORCE, both, SLURM, Gpus.NONE);

        lookAt(90);

        assertThat(scene.begun).contains(Task.SEND_OWNERS_SIGNAL).doesNotContain(Task.SEND_SCHEDULERS_SIGNAL);
    }

    @Test
    void noWarningIsDueWhileTheJobIsSuspended() {
        scene.send(new Event.Suspend());

        assertThat(scene.until(Deadline.OWNERS_SIGNAL)).isNull();
    }

    @Test
    void aWarningThatStillWaitsForItsSaveIsNotSentToAJobThatIsReleased() {
        scene.reach(Deadline.OWNERS_SIGNAL);

        scene.send(new Event.Stop(Verdict.of(Reason.RELEASED)));
        scene.work();

        assertThat(scene.begun).doesNotContain(Task.SEND_OWNERS_SIGNAL);
    }
}
