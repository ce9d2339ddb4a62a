package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Slurm makes room for one job by ending another, or an admin by suspending it. */
@Tag("schedulers")
class SlurmPreemptionIT extends OnFullNode {
    SlurmPreemptionIT() {
        super("CANCEL", "REQUEUE");
    }

    @Override
    void prepare() {
        cluster().startAgent("cores.when-full = refuse");
    }

    @Test
    void aPreemptionIsToldFromACancellation() {
        String cancelled = cluster().submitUntilReady("-p cancel", WAITS);
        cluster().cancel(cancelled);
        assertThat(cluster().ended(cancelled, "ended-by-scheduler").text("reason_detail"))
                .isEqualTo("it was cancelled");

        String preempted = cluster().submitUntilReady("-p cancel -c " + CPUS, WAITS);
        cluster().ended(cluster().submit("-p urgent", "true"), "completed");

        assertThat(cluster().ended(preempted, "ended-by-scheduler").text("reason_detail"))
                .isEqualTo("it was preempted");
        assertThat(cluster().field(preempted, "State")).isEqualTo("PREEMPTED");
    }

    @Test
    void aPreemptionThatRequeuesIsToldToo() {
        String id = cluster().submitUntilReady("-p low -c " + CPUS, WAITS);
        cluster().submitUntilReady("-p urgent", WAITS);

        assertThat(cluster().jobs.awaitEnd(id).expectEnded("ended-by-scheduler").text("reason_detail"))
                .isEqualTo("it was preempted and requeued");
    }

    @Test
    void aJobThatAnAdminSuspendsLendsItsCpu() {
        String busy = cluster().submitUntilReady("-c " + (CPUS - 1), WAITS);
        String idle = cluster().submitUntilReady("", "echo ready; " + Cluster.gate("admin"));
        String lent = cluster().jobs.report(idle).text("cpus");
        cluster().scontrol("suspend " + idle);

        assertThat(cluster().ended(cluster().submit("", "true"), "completed").text("cpus"))
                .isEqualTo(lent);
        cluster().open("admin");
        cluster().scontrol("resume " + idle);
        assertThat(cluster().ended(idle, "completed").number("suspended_seconds"))
                .isPositive();
        assertThat(cluster().jobs.report(busy).expectRunning().number("suspended_seconds"))
                .isZero();
    }
}
