package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Comparators;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.observe.Snapshot;
import org.junit.jupiter.api.Test;

/** Orders of events that the simulation meets only once in many thousand histories. */
class RareHistoriesTest {
    private static final JobTreatment WORKFLOW =
            new JobTreatment(OnOom.JOB, false, Summary.ALWAYS, JobKind.WORKFLOW, List.of(), Reruns.NONE);

    @Test
    void aJobThatEndsInItsGraceDuringALongOutageHasNoWallTime() {
        Scene scene = Scene.running(Limits.none(Source.REQUEST), Mode.ENFORCE, WORKFLOW, null, Gpus.NONE);
        scene.at(1);
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        scene.look();
        assertThat(scene.job.grace()).isNotNull();

        scene.exit();
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(600));

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
        assertThat(scene.record().wall()).isNull();
    }

    @Test
    void anEpilogDoesNotBlameTheSchedulerForAVanishedCommandOfAJobThatLostItsState() {
        Scene scene = Scene.prologued(null, new Home.Owned());
        scene.takeOver(Event.TakenOver.From.LOST_STATE, Span.ZERO);
        scene.join();
        scene.running.put(Scene.LAUNCHER, false);
        scene.exit();

        scene.send(new Event.Epilog(SchedulerExit.UNKNOWN, (used, limit) -> false, Attempts.Match.SAME, scene.now));

        assertThat(scene.verdict())
                .isEqualTo(Verdict.of(Reason.ABANDONED, "how its command ended was lost with its state"));
    }

    @Test
    void aNewAgentAsksHowLongTheSchedulerHadSuspendedAJob() {
        Scene scene = Scene.prologued(Scene.SLURM, new Home.Owned());
        scene.takeOver();
        assertThat(scene.begun).doesNotContain(Task.ASK_SCHEDULER);
        scene.at(20);
        scene.send(new Event.Answered(new SchedulerStatus(Listing.LISTED, Span.seconds(12), null), false));

        scene.takeOver();

        assertThat(scene.begun).contains(Task.ASK_SCHEDULER);
    }

    @Test
    void anOwnedJobWhoseEpilogWaitedLongHasNoWallTime() {
        Scene scene = Scene.prologued(Scene.SLURM, new Home.Owned());
        scene.exit();
        scene.at(40);
        scene.takeOver(Event.TakenOver.From.STATE, Span.seconds(35));

        scene.send(new Event.Epilog(
                SchedulerExit.UNKNOWN,
                (used, limit) -> false,
                Attempts.Match.SAME,
                Scene.START.plus(Span.seconds(15))));

        assertThat(scene.record().wall()).isNull();
    }

    @Test
    void aStepThatEndsIsReadAtOnceThoughAnotherIsStillStarting() {
        SlurmSteps slurm = new SlurmSteps();
        slurm.run("0");
        slurm.begin("1");
        slurm.scene.look();
        slurm.find(JoinOptions.NONE, true, false);
        assertThat(slurm.scene.until(Deadline.STEP_CHANGED)).isNull();

        slurm.scene.reach(Deadline.STEP_STARTING);
        slurm.end("0");
        slurm.scene.parts = Set.of();
        slurm.find(JoinOptions.NONE, true, false);

        assertThat(slurm.scene.until(Deadline.STEP_CHANGED)).isEqualTo(Span.ZERO);
    }

    @Test
    void aJobWhoseCgroupsAreFirstReadAtItsEndHasItsOomKillsCounted() {
        Scene scene = Scene.watched();
        scene.failure = "too many open files";
        scene.cpu = null;
        scene.oom = null;
        scene.populated = null;
        scene.send(new Event.Join(null, SlurmSteps.V1, null, JoinOptions.NONE));
        scene.send(new Event.Joined(true));
        scene.send(new Event.Stop(Verdict.of(Reason.KILLED)));
        scene.finish(Task.SAVE);
        scene.finish(Task.SAVE);

        scene.failure = null;
        scene.cpu = Span.ZERO;
        scene.schedulers = new Snapshot.SchedulersCgroups(1, Span.ZERO);
        scene.oom = new OomEvidence(null, null, null, 1L, true, false);
        scene.finish(Task.EMPTY);
        scene.reach(Deadline.RETRY);

        assertThat(scene.record().phase()).isEqualTo(Phase.ENDED);
        assertThat(scene.record().oomKills()).isEqualTo(1);
    }

    @Test
    void aStateIsUnsavedOnlySinceTheSpareStoppedTakingIt() {
        Scene scene = new Scene();
        scene.at(1);
        scene.send(new Event.Leaving());
        scene.send(new Event.Failed(Task.SAVE, new IllegalStateException("read-only")));
        scene.finish(Task.SAVE_SPARE);

        scene.at(8);
        scene.send(new Event.Leaving());
        scene.send(new Event.Failed(Task.SAVE_SPARE, new IllegalStateException("full")));

        assertThat(scene.job.unsavedSince()).isEqualTo(scene.now);
    }

    /** A job with an idle limit of 100 s, which has slept for a little longer. */
    private static Scene idleJob(boolean wantsCpu) {
        Limits none = Limits.none(Source.REQUEST);
        Limits limits = SampleLimits.withIdleTime(
                none, new Limit<>(Span.seconds(100), Source.REQUEST, false), none.gpuIdleTime());
        Scene scene = Scene.running(limits, Mode.ENFORCE, JobTreatment.fixed(OnOom.JOB), null, Gpus.NONE);
        scene.running.put(Scene.CHILD, wantsCpu);
        while (scene.job.isRunning() && Scene.START.plus(Span.seconds(110)).exceeds(scene.now)) {
            scene.parts = Snapshot.Part.ALL;
            scene.now = Comparators.max(
                    scene.now,
                    scene.job.agenda().deadlines().values().stream()
                            .min(Comparator.naturalOrder())
                            .orElseThrow());
            scene.send(scene.job.wake(scene.now));
            if (scene.job.agenda().has(Task.PROBE)) {
                scene.parts = Set.of();
                scene.send(new Event.Probed(new Activity(1, Size.ZERO, 0, false, wantsCpu), scene.now));
            }
        }
        return scene;
    }

    @Test
    void aReportThatIsHeldBackDelaysTheIdleLimitOnlyBriefly() {
        assertThat(idleJob(false).verdict()).isEqualTo(Verdict.of(Reason.IDLE_LIMIT));
    }

    @Test
    void aStarvedJobIsSparedAndNotProbedWithoutPause() {
        Scene scene = idleJob(true);

        assertThat(scene.verdict()).isNull();
        assertThat(scene.until(Deadline.IDLE)).isEqualTo(Span.seconds(4));
    }

    @Test
    void aKillThatComesSecondsAfterThePoolsShortageIsOnlyProbablyThePools() {
        Span shortage = Span.seconds(1000);
        OomLedger ledger = new OomLedger(0, 0, shortage);
        OomEvidence kill = new OomEvidence(null, shortage, null, 1L, false, true);

        assertThat(ledger.causeOfNewKill(kill, Span.ZERO, shortage.plus(Span.millis(2999))))
                .isEqualTo(Verdict.of(Reason.POOL_OUT_OF_MEMORY));
        assertThat(ledger.causeOfNewKill(kill, Span.ZERO, shortage.plus(Span.seconds(3))))
                .isEqualTo(Verdict.probably(Reason.POOL_OUT_OF_MEMORY));
    }
}
