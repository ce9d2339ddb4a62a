package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** The limits that the incidents leave out, and what watching a limit costs. */
interface Enforcement extends OnNode {
    @Test
    default void theCpuLimitIsTheSumOverAllCpus() {
        Result result = jobs().run("pair", "--slots 2 --cpu-time 1s", bash("burn 20 & burn 20; wait"));

        assertThat(killLine(result)).contains("CPU time limit of 1");
        assertThat(jobs().report("pair").expectEnded("cpu-time-limit").cpuSeconds())
                .isBetween(1.0, 20.0);
    }

    @Test
    default void theWallLimitEndsASleepingJob() {
        assertThat(killLine(jobs().run("slow", "--wall-time 2s --cpu-time 1h", "sleep 3600")))
                .contains("wall time limit");

        assertThat(jobs().report("slow").expectEnded("wall-time-limit").number("wall_seconds"))
                .isGreaterThanOrEqualTo(2);
    }

    @Test
    default void thePidsLimitRefusesThreadsAndKillsNobody() {
        jobs().start("pids", "--pids 8");
        Running threads =
                node().background("cgwarden exec --job pids -- threads 100").awaitOutput("started");

        assertThat(threads.soFar().out()).isEqualTo("started 7\n");
        assertThat(jobs().report("pids").expectRunning().number("limits/pids")).isEqualTo(8);
        assertThat(jobs().end("pids").number("refused_forks")).isEqualTo(1);
    }

    @Test
    default void aCommandThatDiesOfTheSoftLimitEndsTheJobAsCpuTimeLimit() {
        Result result = jobs().run("soft", "--cpu-time-soft 500ms --cpu-time 1m", bash("ulimit -c 0; exec burn 30"));

        assertThat(killLine(result)).contains("CPU time limit");
        assertThat(jobs().report("soft").expectEnded("cpu-time-limit").cpuSeconds())
                .isBetween(0.5, 30.0);
    }

    @Test
    default void theSoftLimitSignalsEveryProcessOnceAndAJobThatHeedsItCompletes() {
        jobs().start("heeds", "--cpu-time-soft 700ms");
        List<Running> listeners = Stream.generate(
                        () -> node().background("cgwarden exec --job heeds -- count-signal $(kill -l XCPU) 0.2")
                                .awaitOutput("ready"))
                .limit(2)
                .toList();
        jobs().exec("heeds", bash("trap '' XCPU; exec burn 0.7")).ok();

        assertThat(listeners)
                .allSatisfy(listener -> assertThat(listener.result().lines()).containsExactly("ready", "received 1"));
        jobs().end("heeds").expectEnded("completed");
    }

    @Test
    default void withOnOomProcessOnlyTheKernelsVictimDies() {
        Result result = jobs().run(
                        "lenient",
                        "--queue lenient --memory 32M",
                        bash("hold 64 0; echo victim $?; sleep 0.5; hold 8 0"));

        assertThat(result.lines()).containsExactly("victim 137", "8");
        assertThat(jobs().report("lenient").expectEnded("completed").number("oom_kills"))
                .isEqualTo(1);
    }

    @Test
    default void aMaximumLowersARequestAndTheOwnerIsToldAtTheStart() {
        Result result = jobs().run("capped", "--queue short --cpu-time unlimited --memory 1G", "true");

        assertThat(result.ok().err()).contains("maximum", "short");
        JobReport job = jobs().report("capped");
        assertThat(job.number("limits/cpu_seconds")).isEqualTo(1200);
        assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(1024);
    }

    @Test
    default void aJobThatIdlesJustUnderItsCpuLimitHardlyWakesTheAgent() {
        long sleeper = jobs().startSleeper("idle", "--cpu-time 1h");
        jobs().exec("idle", "burn 0.2").ok();
        long limit = Math.round(jobs().report("idle").cpuSeconds() * 1000) + 20;
        node().sh("cgwarden update idle --cpu-time " + limit + "ms").ok();

        // Counts the sleeps of each thread but those with which the JVM keeps house. The agent takes up to two samples
        // to see that the job has stopped working, so the count begins after those.
        List<String> wakeUps = node().sh("""
                count() {
                  awk -F'\\t' '$1 == "Name:" { name = $2 }
                    $1 == "voluntary_ctxt_switches:" && name !~ /^(VM |C[12] |G1 |GC |Sweeper|Monitor|Service)/ { print FILENAME, $2 }
                  ' /proc/%d/task/*/status
                }
                sleep 3; before=$(count); sleep 5
                { echo "$before"; count; } | awk '$1 in seen { print $2 - seen[$1] } { seen[$1] = $2 }'
                """.formatted(agent().process().pid())).lines();

        assertThat(wakeUps)
                .isNotEmpty()
                .allSatisfy(count -> assertThat(Integer.parseInt(count)).isLessThanOrEqualTo(10));
        assertThat(jobs().isAlive(sleeper)).isTrue();
        assertThat(killLine(jobs().exec("idle", "burn 20"))).contains("CPU time limit");
    }
}
