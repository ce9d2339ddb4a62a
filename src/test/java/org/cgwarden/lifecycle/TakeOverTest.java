package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.model.usage.OomEvidence;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What an agent concludes from the state that an earlier one left. */
class TakeOverTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theHistoryIsSearchedForAJobThatHasOnceLostItsState(boolean salvaged) {
        Scene scene = new Scene();
        scene.takeOver(salvaged ? Event.TakenOver.From.LOST_STATE : Event.TakenOver.From.STATE, Span.ZERO);

        scene.takeOver();

        assertThat(scene.job.is(Job.Mark.MAY_BE_RECORDED)).isEqualTo(salvaged);
    }

    @Test
    void aJobThatLostItsStateAsItEndedDoesNotRunAgain() {
        Scene scene = Scene.prologued(null, new Home.Owned());

        scene.takeOver(Event.TakenOver.From.LOST_STATE_OF_ENDED_JOB, Span.ZERO);

        assertThat(scene.job.isRunning()).isFalse();
        assertThat(scene.job.hasLostItsState()).isTrue();
        assertThat(scene.job.is(Job.Mark.MAY_BE_RECORDED)).isTrue();
    }

    @Test
    void aJobThatHasEndedIsNotEmptiedAgain() {
        Scene scene = new Scene();
        scene.exit();
        scene.report(Scene.LAUNCHER.pid(), 0, 1);

        scene.takeOver();

        assertThat(scene.begun).doesNotContain(Task.EMPTY);
    }

    @ParameterizedTest
    @EnumSource(names = {"GONE", "SUSPENDED"})
    void aJobThatIsSuspendedAndEmptyEndsOnlyIfItsSchedulerHasForgottenIt(Listing listing) {
        Scene scene = awaitingItsEpilog(new Origin(Scheduler.SLURM, new JobId("7"), false, null, null, Map.of()));

        scene.send(new Event.Answered(SchedulerStatus.of(listing), true));

        assertThat(scene.job.isRunning()).isEqualTo(listing != Listing.GONE);
    }

    @Test
    void aJobThatIsSuspendedAndEmptyWaitsIfThereIsNoSchedulerToAsk() {
        assertThat(awaitingItsEpilog(null).job.isRunning()).isTrue();
    }

    /** Empty and suspended, two hours after a prolog started it. */
    private static Scene awaitingItsEpilog(@Nullable Origin origin) {
        Scene scene = Scene.prologued(origin, new Home.Owned());
        scene.send(new Event.Suspend());
        scene.takeOver();
        scene.at(7200);
        scene.send(new Event.Wake(Set.of(Deadline.EPILOG_OVERDUE), Set.of()));
        return scene;
    }

    @Test
    void anOomKillThatNoAgentHeardOfIsOnlyProbablyForTheLimitThatWasReached() {
        Scene scene = new Scene();
        scene.oom = new OomEvidence(null, null, null, 1L, true, false);

        scene.takeOver();

        assertThat(scene.verdict()).isEqualTo(Verdict.probably(Reason.MEMORY_LIMIT));
    }

    @Test
    void aCommandOfAnEarlierAgentsIsStillSoughtOutsideItsJob() {
        Scene scene = new Scene();
        scene.takeOver();
        scene.at(60);
        scene.populated = false;

        scene.send(new Event.Stop(Verdict.of(Reason.KILLED)));

        assertThat(scene.begun).contains(Task.FIND_ESCAPES);
    }
}
