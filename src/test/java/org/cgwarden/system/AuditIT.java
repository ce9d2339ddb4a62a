package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.model.CpuSet;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** In audit mode jobs are counted, and never bound, limited, killed or refused. */
@Tag("long")
class AuditIT extends OnFreshNode {
    @BeforeEach
    void startAuditingAgent() {
        startAgent("""
                mode = audit
                cores.when-full = refuse
                rules = [{ name = strict, match { queue = strict }, mode = enforce }]
                """);
    }

    @Test
    void holdingMemoryIsFlaggedAndStreamingAFileIsNot() {
        String file = Node.SCRATCH + "/stream";
        // A sparse file fills the cache as any other does, and spares the disk.
        jobs.run(
                        "streams",
                        "--memory 350M",
                        bash("truncate -s 2G %1$s && cat %1$s >/dev/null && sleep 1.5 && rm %1$s".formatted(file)))
                .ok();
        assertThat(jobs.run("holds", "--memory 350M", "hold 500 2").ok().err()).isEmpty();

        JobReport streams = jobs.report("streams").expectEnded("completed");
        assertThat(streams.mebibytes("memory_peak_bytes")).isGreaterThan(350);
        assertThat(streams.list("exceeded")).isEmpty();
        JobReport holds = jobs.report("holds").expectEnded("completed");
        assertThat(holds.list("exceeded")).containsExactly("memory-limit");
        assertThat(holds.text("mode")).isEqualTo("audit");
        assertThat(jobs.listed("history --exceeded"))
                .map(job -> job.text("job"))
                .containsExactly("holds");
    }

    @Test
    void timeLimitsAreNotedAndNoSignalIsSent() {
        String limits = "--cpu-time-soft 100ms --cpu-time 200ms --wall-time 300ms --pids 2";

        Result result = jobs.run("long", limits, bash("burn 0.5 && { sleep 0.1 & sleep 0.1 & sleep 0.1; }"));

        assertThat(result.ok().err()).isEmpty();
        assertThat(jobs.report("long").expectEnded("completed").list("exceeded"))
                .containsExactlyInAnyOrder("cpu-time-limit", "wall-time-limit");
    }

    @Test
    void aJobIsNeitherBoundNorRefusedAndItsLeftoversOutliveIt() {
        String all = jobs.cpusOf(1);
        jobs.start("fills", "--queue strict --slots " + CpuSet.parse(all).size());

        long leftover = jobs.startSleeper("free", "--slots 1");
        jobs.run("huge", "--slots 5000", "true").ok();

        assertThat(jobs.cpusOf(leftover)).isEqualTo(all);
        assertThat(jobs.exec("free", bash("echo ${OMP_NUM_THREADS-unset}")).text())
                .isEqualTo("unset");
        assertThat(node.read("/proc/" + leftover + "/cgroup")).contains("job.free.");
        jobs.end("free");
        jobs.awaitNoCgroups("free");
        assertThat(jobs.isAlive(leftover)).isTrue();
    }

    @Test
    void oneRuleCanBeEnforcedAndAJobKeepsItsModeThroughARestart() {
        assertThat(killLine(jobs.run("strict", "--queue strict --memory 32M", "hold 64 0")))
                .contains("memory limit");
        long sleeper = jobs.startSleeper("audited", "--cpu-time 100ms");
        jobs.exec("audited", "burn 0.2").ok();

        agent.kill();
        startAgent("rules = [{ name = trial, match { queue = trial }, mode = audit }]");

        jobs.run("trial", "--queue trial --memory 32M", "hold 64 0").ok();
        assertThat(jobs.end("audited").list("exceeded")).containsExactly("cpu-time-limit");
        assertThat(jobs.isAlive(sleeper)).isTrue();
    }
}
