package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.model.CpuSet;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.junit.jupiter.api.Test;

/** What a job does while one of its tasks keeps failing. */
class FailedTasksTest {
    private final Scene scene = new Scene();

    private void fail(Task task) {
        scene.send(new Event.Failed(task, new IllegalStateException("device busy")));
    }

    @Test
    void aMoveToOtherCpusThatKeepsFailingIsLoggedOnce() {
        scene.send(new Event.Rebind(CpuSet.of(1), false));

        fail(Task.BIND);
        assertThat(scene.log()).contains("WARN: device busy; trying on");
        scene.at(1);
        scene.look();
        fail(Task.BIND);

        assertThat(scene.log()).containsOnlyOnce("WARN: device busy; trying on");
    }

    @Test
    void aResumeDoesNotWaitForTheRetryOfAFreezeThatFailed() {
        scene.send(new Event.Suspend());
        scene.finish(Task.SAVE);
        fail(Task.FREEZE);
        scene.begun.clear();

        scene.send(new Event.Resume());

        assertThat(scene.begun).contains(Task.FREEZE);
    }

    @Test
    void aQuestionThatFailedIsNotPutAgainOnceTheEpilogHasCome() {
        Scene job = Scene.prologued(Scene.SLURM, new Home.Owned());
        job.stopped = true;
        job.look();
        job.send(new Event.Failed(Task.ASK_SCHEDULER, new IllegalStateException("too many threads")));

        job.epilog(SchedulerExit.UNKNOWN);

        assertThat(job.job.agenda().has(Task.ASK_SCHEDULER)).isFalse();
    }

    @Test
    void cgroupsThatCannotBeRemovedAreLoggedOnceAfterThreeSeconds() {
        Scene job = Scene.prologued(null, new Home.Owned());
        job.epilog(SchedulerExit.UNKNOWN);
        job.work(Task.REMOVE_CGROUPS);
        String warning = "WARN has ended, but its cgroups are still in use; trying on";

        job.at(3);
        job.look();
        assertThat(job.log()).doesNotContain(warning);
        job.at(4);
        job.look();
        assertThat(job.log()).contains(warning);
        job.look();
        assertThat(job.log()).containsOnlyOnce(warning);
    }
}
