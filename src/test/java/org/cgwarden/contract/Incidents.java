package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Five ways in which schedulers have miscounted or mistreated jobs on real clusters. */
public interface Incidents extends OnNode {
    @Test
    default void aSleepingJobOutlivesItsCpuLimitWhateverItsProcessesAreCalled() {
        jobs().run("asleep", "--cpu-time 1s", "odd-sleepers 6").ok();

        JobReport job = jobs().report("asleep").expectEnded("completed");
        assertThat(job.number("wall_seconds")).isGreaterThan(1.4);
        assertThat(job.cpuSeconds()).isLessThan(1);
    }

    @ParameterizedTest
    @CsvSource({"garbled, 12x4?", "impossible, 11955000000"})
    default void aBadCpuReadingKillsNobodyAndIsLogged(String id, String microseconds) {
        long sleeper = jobs().startSleeper(id, "--slots 2 --cpu-time 1500ms");
        String counter = jobs().cgroupFile(id, "cpuacct.usage", "cpu.stat");
        String forged = Node.SCRATCH + "/" + id;
        node().write(
                        forged,
                        counter.endsWith("usage")
                                ? microseconds + "000\n"
                                : "usage_usec %1$s\nuser_usec %1$s\nsystem_usec 0\n".formatted(microseconds));
        node().sh("mount --bind " + forged + " " + Node.quote(counter)).ok();
        try {
            node().await().untilAsserted(() -> {
                jobs().report(id);
                assertThat(agent().log()).containsPattern("WARN.*" + id + ".*(?i:reading)");
            });
            JobReport job = jobs().report(id).expectRunning();
            assertThat(job.json().path("cpu_seconds").asDouble()).isLessThan(1.5);
            assertThat(jobs().isAlive(sleeper)).isTrue();
        } finally {
            node().sh("umount --lazy " + Node.quote(counter)).ok();
        }

        // Had the bad reading become the baseline, sound ones would now be rejected.
        assertThat(killLine(jobs().exec(id, "burn 20"))).contains("CPU time limit");
        assertThat(jobs().end(id).cpuSeconds()).isBetween(1.5, 10.0);
    }

    @Test
    default void eachArrayTaskHasItsOwnTrueCpuTimeAndPeak() {
        String stress = "timed " + bash("burn 1 & burn 1 & hold 500 0.5 >/dev/null; wait");
        Map<String, Running> tasks = Map.of(
                "77_1", node().background("cgwarden run --job 77_1 --slots 2 --memory 700M -- " + stress),
                "77_2", node().background("cgwarden run --job '77[2]' --slots 2 --memory 700M -- " + stress));

        tasks.forEach((id, task) -> {
            double byWait4 = Double.parseDouble(task.result().text());
            JobReport job = jobs().report(id).expectEnded("completed");
            assertThat(job.cpuSeconds()).isCloseTo(byWait4, withinPercentage(2));
            assertThat(job.number("cpu_user_seconds") + job.number("cpu_system_seconds"))
                    .isCloseTo(job.cpuSeconds(), within(0.01));
            assertThat(job.number("cpu_efficiency"))
                    .isBetween(0.0, 1.0)
                    .isCloseTo(job.cpuSeconds() / job.number("wall_seconds") / 2, within(0.01));
            assertThat(job.mebibytes("memory_peak_bytes")).isBetween(500.0, 560.0);
        });
    }

    @Test
    default void processesThatLeaveTheirSessionOrJoinLateAreCountedAndEnded() {
        jobs().start("strays", "");
        String stray = "burn 0.3; echo $BASHPID; exec sleep 3600 >/dev/null";
        List<String> pids = new ArrayList<>(
                jobs().exec("strays", bash("{ setsid %1$s & ( %1$s & ) & } | cat".formatted(bash(stray))))
                        .lines());
        Running late = node().background("trap " + Node.quote(stray) + " USR1; echo ready; while :; do sleep 0.2; done")
                .awaitOutput("ready");
        node().sh("cgwarden attach --job strays --pid " + late.pid()).ok();
        late.signal("USR1");
        late.awaitOutput("\n" + late.pid());
        pids.add(String.valueOf(late.pid()));

        assertThat(pids).hasSize(3).allMatch(pid -> jobs().isAlive(Long.parseLong(pid)));
        assertThat(jobs().end("strays").cpuSeconds()).isGreaterThan(0.9);
        assertThat(pids).noneMatch(pid -> jobs().isAlive(Long.parseLong(pid)));
    }

    @Test
    default void thePerSlotDefaultTimesTheSlotsHoldsForADetachedProcess() {
        Result result =
                jobs().run("ranks", "--queue small --slots 2", bash("hold 48 0; (setsid hold 80 3600 &); sleep 3600"));

        assertThat(result.out()).isEqualTo("48\n");
        assertThat(killLine(result)).contains("memory limit of 64 MiB");
        assertThat(jobs().report("ranks").mebibytes("limits/memory_bytes")).isEqualTo(64);
    }

    @Test
    default void ofTwelveJobsOfOneUserOnlyTheGuiltyOneDiesAndEachPaysForItself() {
        node().sh(
                        "for n in {0..11}; do cgwarden start --job twelve$n --user ada --cpu-time 1500ms --memory 64M || exit; done")
                .ok();
        List<Running> running = IntStream.range(0, 12)
                .mapToObj(n -> "cgwarden exec --job twelve%d -- timed %s"
                        .formatted(
                                n,
                                bash(n == 0 ? "burn 30" : "hold %d 0 >/dev/null; burn 0.%d".formatted(3 * n, 10 + n))))
                .map(script -> node().background(Node.asUser("ada", script)))
                .toList();

        assertThat(killLine(running.get(0).result())).contains("CPU time limit");
        jobs().end("twelve0").expectEnded("cpu-time-limit");
        for (int n = 1; n < 12; n++) {
            double own = Double.parseDouble(running.get(n).result().text());
            JobReport job = jobs().end("twelve" + n).expectEnded("completed");
            assertThat(job.text("user")).isEqualTo("ada");
            assertThat(job.cpuSeconds()).isCloseTo(own, within(node().slowness() == 1 ? 0.04 : 0.09));
            assertThat(job.mebibytes("memory_peak_bytes")).isBetween(3.0 * n, 3.0 * n + 6);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    default void fourPipelinesShareAsManyCpusAsTheJobHasSlots(int slots) {
        String pipeline = "dd if=/dev/urandom bs=64k count=4 status=none | bzip2 >/dev/null; nproc";
        String id = "pipelines" + slots;
        Result result = jobs().run(
                        id,
                        "--slots " + slots,
                        "env -u OMP_NUM_THREADS " + bash("for n in 1 2 3 4; do (" + pipeline + ") & done; wait"));

        assertThat(result.lines()).hasSize(4).containsOnly(String.valueOf(slots));
        JobReport job = jobs().report(id);
        assertThat(job.cpuSeconds()).isLessThanOrEqualTo(job.number("wall_seconds") * slots + 0.01);
    }

    @Test
    default void aProgramThatTakes100MibAtATimeNeverGetsTo400() {
        Result result = jobs().run("steps", "--queue short", "hold 100 0 10");

        assertThat(result.out().lines()).containsExactly("100", "200", "300");
        assertThat(result.expect(137).err())
                .startsWith("cgwarden: job steps killed: memory limit of 350 MiB reached after ")
                .contains("1 slot × 350 MiB, from rule \"short\" (cgwarden.conf:3)");
        assertThat(jobs().report("steps").expectEnded("memory-limit").mebibytes("memory_peak_bytes"))
                .isBetween(340.0, 351.0);
    }

    @Test
    default void aChainOfShortChildrenIsStoppedAtTheJobsCpuLimit() {
        Result result = jobs().run("chain", "--cpu-time 1s", bash("for n in {1..50}; do burn 0.2; done"));

        assertThat(killLine(result)).contains("CPU time limit");
        assertThat(jobs().report("chain").expectEnded("cpu-time-limit").cpuSeconds())
                .isBetween(1.0, 1.0 + node().slowness());
    }
}
