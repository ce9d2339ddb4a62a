package org.cgwarden.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import com.fasterxml.jackson.databind.JsonNode;
import org.cgwarden.contract.Contract;
import org.cgwarden.contract.WatchedJobs;
import org.cgwarden.contract.WatchedLsfJobs;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The contract on cgroup v2 under systemd, and the ways in which it differs. */
@Tag(Guest.TAG)
class V2ContractIT extends Contract implements WholeMachine, WatchedJobs, WatchedLsfJobs {
    private static final String OLD_KERNEL = "without memory.peak memory.oom.group memory.events.local"
            + " memory.swap.max cgroup.kill cgroup.freeze pidfd --";

    @Override
    public String layout() {
        return "v2";
    }

    @Override
    protected Node startNode() {
        return boot();
    }

    @Test
    void theKernelItselfKillsTheWholeJobWhileTheAgentIsStopped() {
        jobs().start("group", "--memory 32M");
        Running job = jobs().execUntilReady("group", "echo ready; sleep 3600");
        String cgroup = jobs().cgroups("group").get(0);

        agent().process().signal("STOP");
        try {
            node().sh("echo $$ >" + cgroup + "/cgroup.procs; exec hold 64 0").expect(137);
            node().awaitSuccess("grep -x 'populated 0' " + cgroup + "/cgroup.events");
        } finally {
            agent().process().signal("CONT");
        }

        assertThat(killLine(job.result())).contains("memory limit").doesNotContain("probably");
    }

    @Test
    void systemdsSignalToTheLaunchersUnitReachesTheCommandOnce() {
        Running job = node().background(
                        "exec systemd-run --quiet --wait --pipe --collect --unit=signalled %s/bin/cgwarden run -- %s/list-signals"
                                .formatted(Node.TREE, Node.WORKLOADS))
                .awaitOutput("ready");
        node().awaitSuccess("pgrep -x signal-witness");

        node().sh("systemctl kill --signal=TERM signalled && systemctl kill --signal=64 --kill-whom=main signalled")
                .ok();

        assertThat(job.result().lines()).hasSize(2).endsWith("15");
    }

    @Test
    void loweringALimitTakesBackFileCacheButNeverKills() {
        jobs().start("lowered", "--memory 200M");
        jobs().exec("lowered", "dd if=/dev/zero of=" + Node.SCRATCH + "/cached bs=1M count=80 conv=fsync")
                .ok();
        Running holder = jobs().execUntilReady("lowered", "hold 40 3600 | sed -u s/40/ready/");

        node().sh("cgwarden update lowered --memory 70M").ok();
        refusal(node().sh("cgwarden update lowered --memory 20M"));

        assertThat(node().sh("cd " + jobs().cgroups("lowered").get(0) + "; cat memory.max memory.high")
                        .lines())
                .containsExactly(String.valueOf(70 << 20), "max");
        jobs().report("lowered").expectRunning();
        assertThat(holder.isDone()).isFalse();
    }

    @Test
    void theLeftoversOfAnAuditedJobOutliveIt() {
        withConfiguration("mode = audit", () -> {
            long leftover = jobs().startSleeper("audited", "--memory 32M");

            jobs().end("audited");

            jobs().awaitNoCgroups("audited");
            assertThat(jobs().isAlive(leftover)).isTrue();
            node().sh("kill " + leftover).ok();
        });
    }

    @Test
    void aKernelWithoutTheNewerFilesGivesTheSameVerdictsAndInventsNoFigure() {
        node().sh("swapon /dev/vdb").ok();
        try (Agent old = Agent.named(node(), "old")) {
            old.configure("");
            JsonNode check = old.sh(OLD_KERNEL + " cgwarden check --json").json();
            assertThat(check.at("/host/swap/state").asText()).isEqualTo("missing");
            assertThat(check.at("/host/swap/remedy").asText()).contains("swapaccount=1");
            assertThat(check.at("/host/memory_peak/state").asText()).isEqualTo("missing");

            old.start(OLD_KERNEL);
            node().await().untilAsserted(() -> assertThat(old.log()).containsPattern("WARN.*swap"));
            Jobs jobs = new Jobs(node(), old);
            jobs.start("swaps", "--memory 32M");
            JobReport swaps = jobs.end("swaps");
            assertThat(swaps.isNull("limits/swap_bytes")).isTrue();
            assertThat(swaps.text("limit_sources/swap_bytes")).contains("cannot limit swap");
            node().sh("swapoff /dev/vdb").ok();
            worksOnAnOldKernel(jobs);
            old.stop();
        } finally {
            node().sh("swapoff -a");
        }
    }

    private void worksOnAnOldKernel(Jobs jobs) {
        long sleeper = jobs.startSleeper("whole", "--memory 32M");
        assertThat(node().read(jobs.cgroupFile("whole", "memory.oom.group"))).isEqualTo("0\n");
        assertThat(killLine(jobs.exec("whole", bash("hold 64 0; sleep 3600")))).contains("memory limit of 32 MiB");
        assertThat(jobs.end("whole").expectEnded("memory-limit").isNull("memory_peak_bytes"))
                .isTrue();
        assertThat(jobs.isAlive(sleeper)).isFalse();

        assertThat(killLine(jobs.run("forks", "--pids 50 --cpu-time 1s", "fork-storm")))
                .contains("CPU time limit");
        jobs.awaitNoCgroups("forks");

        jobs.start("sampled", "--memory 100M");
        jobs.execUntilReady("sampled", "hold 40 3600 | sed -u s/40/ready/");
        JobReport sampled = jobs.end("sampled");
        assertThat(sampled.isNull("memory_peak_bytes")).isTrue();
        assertThat(sampled.mebibytes("memory_resident_bytes")).isBetween(40.0, 50.0);
        assertThat(jobs.agent().sh("cgwarden report sampled").text()).containsPattern("4[0-9](\\.[0-9])? MiB");

        jobs.start("pooled", "--memory 300M");
        node().sh("echo 64M >" + jobs.cgroups("pooled").get(0) + "/../memory.max")
                .ok();
        jobs.exec("pooled", bash("hold 100 0; sleep 3600")).expect(137);
        jobs.end("pooled").expectEnded("pool-out-of-memory");
    }
}
