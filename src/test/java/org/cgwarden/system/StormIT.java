package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.killLine;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Very many jobs, at once and in a row. */
@Tag("long")
class StormIT extends OnFreshNode {
    @BeforeEach
    void startDefaultAgent() {
        // The usual soft limit on open files, which a thousand jobs would pass.
        agent.start("prlimit --nofile=1024:");
    }

    @Test
    void twoHundredJobsStartedAtOnceAllSucceedWhileCpuLimitsHold() {
        Running storm = node.background(
                "seq 200 | xargs -P200 -I{} cgwarden run --job burst{} --memory 64M --cpu-time 1m -- echo {}");
        List<Double> used = new ArrayList<>();
        do {
            assertThat(killLine(jobs.run("guilty", "--cpu-time 100ms", "burn 20")))
                    .contains("CPU time limit");
            used.add(jobs.report("guilty").cpuSeconds());
        } while (!storm.isDone());

        assertThat(storm.result().lines()).hasSize(200).doesNotHaveDuplicates();
        assertThat(storm.result().err()).isEmpty();
        assertThat(used).allSatisfy(seconds -> assertThat(seconds).isBetween(0.1, 1.0));
        assertThat(jobs.listed("history").stream()
                        .filter(job -> job.text("reason").equals("completed")))
                .hasSize(200);
    }

    @Test
    void aThousandJobsRunSideBySideAndSurviveARestart() {
        node.sh("""
                seq 1000 | xargs -P1000 -I{} sh -c \\
                  'cgwarden start --job side{} --memory 32M --cpu-time 1h && cgwarden exec --job side{} -- setsid -f sleep 3600'
                """).ok();
        agent.kill();
        agent.start("prlimit --nofile=1024:");

        assertThat(jobs.listed("status")).hasSize(1000).allSatisfy(JobReport::expectRunning);
        assertThat(killLine(jobs.exec("side500", "hold 64 0"))).contains("memory limit");
        node.awaitSuccess("[ $(pgrep -xc sleep) = 999 ]");
        node.sh("seq 1000 | xargs -P16 -I{} cgwarden end --job side{} >/dev/null")
                .ok();
        jobs.awaitNoCgroups("*");
        assertThat(jobs.listed("history")).hasSize(1000);
        node.awaitSuccess("! pgrep -x sleep");
    }

    @Test
    void tenThousandShortJobsLeaveTheAgentAndTheHostAsTheyWere() {
        runShortJobs(1, 500);
        Footprint before = footprint();

        for (int first = 501; first <= 10_000; first += 500) {
            runShortJobs(first, first + 499);
        }

        node.await().pollInterval(Duration.ofSeconds(1)).untilAsserted(() -> {
            Footprint after = footprint();
            assertThat(after.descriptors()).isLessThanOrEqualTo(before.descriptors());
            assertThat(after.threads()).isLessThanOrEqualTo(before.threads());
            assertThat(after.cgroups()).isEqualTo(before.cgroups());
            assertThat(after.heapBytes()).as("50 bytes a job would show").isLessThan(before.heapBytes() + 475_000);
        });
        assertThat(node.sh("cgwarden history --json | grep -o '\"completed\"' | wc -l")
                        .number())
                .isEqualTo(10_000);
        assertThat(node.sh("ls " + agent.stateDir() + "/jobs").text()).isEmpty();
    }

    private record Footprint(long descriptors, long threads, long cgroups, long heapBytes) {}

    private void runShortJobs(int first, int last) {
        node.sh(
                        "seq %d %d | xargs -P8 -I{} cgwarden run --job short{} --memory 64M --cpu-time 1s --wall-time 1h -- true"
                                .formatted(first, last))
                .ok();
    }

    private Footprint footprint() {
        jobs.awaitNoCgroups("*");
        int pid = agent.process().pid();
        String jcmd = Node.quote(System.getProperty("java.home") + "/bin/jcmd");
        long heap = node.sh(jcmd + " " + pid + " GC.class_histogram | awk '$1 == \"Total\" { print $3 }'")
                .number();
        return new Footprint(
                node.sh("ls /proc/" + pid + "/fd | wc -l").number(),
                node.sh("ls /proc/" + pid + "/task | wc -l").number(),
                node.sh("find /sys/fs/cgroup -type d | wc -l").number(),
                heap);
    }
}
