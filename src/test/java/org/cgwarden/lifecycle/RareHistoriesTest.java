package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.OomEvidence;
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
