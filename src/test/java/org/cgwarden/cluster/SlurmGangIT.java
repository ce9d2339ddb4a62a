package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.cgwarden.model.CpuSet;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Slurm's gang scheduler, which starts the urgent job first and then stops the one in its way. */
@Tag("schedulers")
class SlurmGangIT extends OnFullNode {
    SlurmGangIT() {
        super("SUSPEND,GANG", "SUSPEND");
    }

    @Test
    void aPreemptionThatSlurmDoesNotShowIsNotCalledACancellation() {
        String id = cluster().submitUntilReady("-p cancel -c " + CPUS, WAITS);
        cluster().ended(cluster().submit("-p urgent", "true"), "completed");

        assertThat(cluster().ended(id, "ended-by-scheduler").text("reason_detail"))
                .isEqualTo("it was cancelled or preempted");
        assertThat(cluster().field(id, "State")).isEqualTo("PREEMPTED");
    }

    @Test
    void aJobThatPreemptionSuspendsLendsItsCpusAndGetsThemBack() {
        String script = "echo ready; " + Cluster.gate("back") + "; echo done";
        List<String> low = List.of(
                cluster().submitUntilReady("-p low -c " + (CPUS - 1), script),
                cluster().submitUntilReady("-p low", script));
        String urgent = cluster().submitUntilReady("-p urgent", "echo ready; " + Cluster.gate("urgent"));
        String suspended = cluster()
                .node
                .await()
                .until(() -> cluster().node.sh("squeue -h -t SUSPENDED -o %i").text(), low::contains);

        cluster().node.await().untilAsserted(() -> {
            assertThat(cluster().jobs.report(suspended).expectRunning().text("suspended"))
                    .isEqualTo("true");
            assertThat(cpusOf(urgent).minus(cpusOf(suspended))).isEqualTo(CpuSet.EMPTY);
        });
        cluster().open("urgent");
        cluster().node.await().untilAsserted(() -> {
            assertThat(cluster().jobs.report(suspended).text("suspended")).isEqualTo("false");
            assertThat(cpusOf(low.get(0)).union(cpusOf(low.get(1))).size()).isEqualTo(CPUS);
        });
        cluster().open("back");
        assertThat(cluster().ended(suspended, "completed").number("suspended_seconds"))
                .isPositive();
    }

    private CpuSet cpusOf(String id) {
        return CpuSet.parse(cluster().jobs.report(id).text("cpus"));
    }
}
