package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Cancellations that leave no trace but the job's state, which Slurm shows an Epilog from release 23.11 on. */
@Tag("schedulers")
class SlurmCancelsIT extends OnCluster<Slurm> {
    @Override
    Slurm start() {
        return Slurm.start(SlurmRelease.TRIXIE, Watching.PLUGINS + Slurm.realNode(), Watching.CONSTRAINTS);
    }

    @Override
    void prepare() {
        cluster().startAgent("");
    }

    @Test
    void anAllocationThatIsCancelledWhileNoStepRunsWasEndedBySlurm() {
        String id = cluster().interactUntilReady("salloc", "srun true; echo ready; " + Cluster.gate("idle"));
        cluster().cancel(id);
        cluster().open("idle");

        assertThat(cluster().jobs.awaitEnd(id).expectEnded("ended-by-scheduler").text("reason_detail"))
                .isEqualTo("it was cancelled");
    }

    @Test
    void aJobThatIsCancelledAfterItsSlurmstepdHasDiedWasEndedBySlurm() {
        String id = cluster().submitUntilReady("", "echo $PPID $$; echo ready; exec sleep 3600");
        cluster()
                .node
                .sh("kill -9 $(head -n 1 " + cluster().outputFile(id) + ")")
                .ok();
        assertThat(cluster().field(id, "State")).isEqualTo("RUNNING");
        cluster().cancel(id);

        assertThat(cluster().ended(id, "ended-by-scheduler").text("reason_detail"))
                .isEqualTo("it was cancelled");
    }
}
