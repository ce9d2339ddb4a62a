package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With no TaskProlog, on a Slurm that keeps accounts with slurmdbd, and whose cgroups count no CPU time. */
@Tag("schedulers")
class SlurmAccountsIT extends OnCluster<Slurm> {
    @Override
    Slurm start() {
        String plugins = Watching.PLUGINS.replace("jobacct_gather/cgroup", "jobacct_gather/linux");
        return Slurm.start(
                SlurmRelease.BOOKWORM,
                Map.of(
                        "SLURM_EXTRA", plugins + Slurm.realNode() + "PrologFlags=Contain",
                        "SLURM_CGROUP_EXTRA", "ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes",
                        "SLURM_ACCOUNTS", "yes"));
    }

    @Override
    void prepare() {
        cluster().startAgent(Slurm.SHORT_RULE);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            batch | burn 0.5; srun burn 0.5     | completed      | COMPLETED     | 0:0  | 0
            batch | burn 0.5; exit 3            | completed      | FAILED        | 3:0  | 3
            batch | burn 0.5; kill -TERM $$     | signalled      | FAILED        | 0:15 | 143
            short | exec burn                   | cpu-time-limit | FAILED        | 0:9  |
            batch | burn 0.5; exec hold 200 60  | memory-limit   | OUT_OF_MEMORY | 0:125 |
            """)
    void theRecordAgreesWithSacct(
            String partition, String script, String reason, String state, String code, @Nullable Integer status) {
        String id = cluster().submit("--mem 100 -p " + partition, script);

        JobReport job = cluster().ended(id, reason);
        cluster()
                .node
                .await()
                .untilAsserted(() -> assertThat(sacct(id, "State,ExitCode")).isEqualTo(state + "|" + code));
        if (status != null) {
            assertThat(job.number("exit_status")).isEqualTo(status.doubleValue());
        }
        String[] clock = sacct(id, "TotalCPU").split(":", -1);
        // The agent may take a moment to move a task into its own cgroup, and withholds the total after 0.25 s.
        assertThat(job.cpuSeconds())
                .isCloseTo(Integer.parseInt(clock[0]) * 60 + Double.parseDouble(clock[1]), within(0.25));
    }

    private String sacct(String id, String fields) {
        return cluster().node.sh("sacct -nP -j " + id + " -o " + fields).lines().stream()
                .findFirst()
                .orElse("");
    }

    /** Slurm runs no Prolog for an attempt that follows the last within the same second. */
    @Test
    void aRequeuedJobThatStartsAtOnceHasItsLimitAndItsRecord() {
        String id = cluster()
                .submitUntilReady(
                        "--mem 100 " + cluster().twoCpuSeconds(),
                        "echo ready; [ -n \"$SLURM_RESTART_COUNT\" ] && burn; sleep 3600");
        requeueAtOnce(id);

        cluster().awaitOutput(id, "killed: CPU time limit of 2 s");
        cluster().awaitGone(id);
        assertThat(cluster().agent.history(id))
                .map(record -> record.path("attempt").asText() + " "
                        + record.path("reason").asText())
                .containsExactly("0 ended-by-scheduler", "1 cpu-time-limit");
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void aJobThatIsOlderThanTheAgentIsHeldOnceItIsRequeued() {
        List<String> ids = new ArrayList<>();
        cluster()
                .withAgentDown(() -> ids.add(cluster()
                        .submitUntilReady(
                                "--mem 100 " + cluster().twoCpuSeconds(),
                                "echo ready; [ -n \"$SLURM_RESTART_COUNT\" ] && exec burn 6; sleep 3600")));
        requeueAtOnce(ids.get(0));

        assertThat(cluster().output(ids.get(0))).contains("killed: CPU time limit of 2 s");
    }

    /**
     * Requeues the job late in one second, and starts it early in the next. Slurm then skips the Prolog. Within one
     * second it would refuse to start the job at all.
     */
    private void requeueAtOnce(String id) {
        String untilNextSecond = "sleep 0.$(printf %03d $((999 - 10#$(date +%3N))))";
        cluster()
                .node
                .sh(untilNextSecond + " && sleep 0.6 && scontrol requeue " + id + " && " + untilNextSecond)
                .ok();
        cluster()
                .node
                .sh(
                        "until [ $(squeue -h -j %1$s -o %%t) = R ]; do scontrol update JobId=%1$s StartTime=now; sleep 0.02; done"
                                .formatted(id));
    }

    @Test
    @Order(Order.DEFAULT + 2)
    void withoutATaskEpilogTheLimitsHoldAndSlurmIsFoundWhereverItIsInstalled() {
        String prefix = Node.HOME + "/opt";
        cluster()
                .node
                .write(prefix + "/bin/squeue", "#!/bin/sh\n: >" + prefix + "/asked\nexec /usr/bin/squeue \"$@\"\n");
        cluster().node.sh("""
                set -e; cd %s; mkdir sbin etc; cp -L /usr/sbin/slurmd sbin; cp /usr/bin/scontrol /usr/bin/scancel bin
                sed -i /^TaskEpilog/d /etc/slurm/slurm.conf; cp /etc/slurm/*.conf etc; echo VSizeFactor=60000 >>etc/slurm.conf
                pid=$(cat /run/slurmd.node1.pid); kill $pid; while [ -e /proc/$pid/exe ]; do sleep 0.1; done
                env -i sbin/slurmd -N node1 -f $PWD/etc/slurm.conf""".formatted(prefix)).ok();
        cluster().agent.stop();
        cluster().agent.start();

        String greedy = cluster().submit("--mem 100", "hold 200 3600; sleep 3600");
        String busy = cluster().submit("--mem 100 " + cluster().twoCpuSeconds(), "burn; sleep 3600");
        cluster().ended(greedy, "memory-limit");
        cluster().ended(busy, "cpu-time-limit");
        // The shell may name the script, whose path holds the word too.
        assertThat(cluster().output(greedy)).doesNotContain("cgwarden:");
        assertThat(cluster().node.sh("cgwarden report " + greedy).text()).contains("killed: memory limit of 100 MiB");
        assertThat(cluster().node.exists(prefix + "/asked")).isTrue();
        assertThat(cluster().node.sh("cgwarden check").out()).contains(prefix + "/etc/slurm.conf: VSizeFactor");
    }
}
