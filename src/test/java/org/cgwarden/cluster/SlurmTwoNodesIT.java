package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.List;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Two slurmd and two agents on one machine. The second slurmd sees the second agent's socket at the usual path. */
@Tag("schedulers")
class SlurmTwoNodesIT extends OnCluster<Slurm> {
    private static final String ON_BOTH = "-N 2 -n 3 --distribution block ";

    @Override
    Slurm start() {
        return Slurm.start(Slurm.HOOKS + """
                NodeName=node1 CPUs=2 RealMemory=2000 Port=7001
                NodeName=node2 NodeHostname=node1 CPUs=1 RealMemory=2000 Port=7002""", "");
    }

    @Override
    void prepare() {
        cluster().startAgent("");
        Agent second = second().agent();
        second.configure(Cluster.PATIENT + "agent.node-name = node2");
        second.start();
        cluster()
                .node
                .sh("mkdir -p /run/cgwarden-hooks && unshare --mount "
                        + bash(
                                "mount --bind /run/node2 /run/cgwarden && mount -t tmpfs -o mode=755 none /run/cgwarden-hooks"
                                        + " && env -i /usr/sbin/slurmd -N node2"))
                .ok();
        cluster().node.awaitSuccess("[ $(sinfo -h -n node2 -o %t) = idle ]");
    }

    private Jobs second() {
        return new Jobs(cluster().node, Agent.named(cluster().node, "node2"));
    }

    @ParameterizedTest
    @CsvSource({"--mem-per-cpu 100, 200, 100", "--mem 150, 150, 150"})
    void eachNodeHoldsItsOwnShare(String memory, double first, double other) {
        String id = cluster().submit(ON_BOTH + memory, "srun hold 50 0");

        JobReport here = cluster().ended(id, "completed");
        JobReport there = second().awaitEnd(id).expectEnded("completed");
        assertThat(List.of(here.number("slots"), there.number("slots"))).containsExactly(2.0, 1.0);
        assertThat(here.mebibytes("limits/memory_bytes")).isEqualTo(first);
        assertThat(there.mebibytes("limits/memory_bytes")).isEqualTo(other);
        assertThat(there.mebibytes("memory_peak_bytes")).isBetween(50.0, 60.0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"sleep 3600", "true"})
    void aKillOnTheSecondNodeFailsTheJobAndReachesItsOutput(String otherTasks) {
        String task = "if [ $SLURMD_NODENAME = node2 ]; then hold 150 3600; else " + otherTasks + "; fi";
        String id = cluster().submit(ON_BOTH + "--mem-per-cpu 100", "srun " + bash(task) + "; exit 0");

        assertThat(cluster().output(id)).contains("killed: memory limit of 100 MiB", "(on node2)");
        assertThat(cluster().hasFailed(id)).isTrue();
        second().awaitEnd(id).expectEnded("memory-limit");
    }

    @Test
    void aKillOnOneNodeEndsABareSrunOnBoth() {
        Result srun = cluster()
                .asOwner("srun " + ON_BOTH + "--mem-per-cpu 100 "
                        + bash("[ $SLURMD_NODENAME = node1 ] || hold 150 3600; sleep 3600"));

        assertThat(srun.expect(137).err()).contains("killed: memory limit of 100 MiB", "(on node2)");
        cluster().node.await().until(() -> cluster().hasFailed(cluster().latest()));
    }
}
