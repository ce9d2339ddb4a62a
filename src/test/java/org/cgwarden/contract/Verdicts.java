package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import java.nio.file.Path;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each job ends under the right reason, and its owner is told. */
interface Verdicts extends OnNode {
    @Test
    default void writingAFileManyTimesTheLimitIsNoOffence() {
        String file = Node.SCRATCH + "/stream";
        // Synchronous, because cgroup v1 does not slow a writer down to the disk's pace.
        Result result = jobs().run(
                        "stream",
                        "--memory 32M",
                        bash("dd if=/dev/zero of=%1$s bs=4M count=40 oflag=dsync status=none && cat %1$s >/dev/null"
                                .formatted(file)));
        node().sh("rm -f " + file);

        assertThat(result.ok().err()).isEmpty();
        assertThat(jobs().report("stream").expectEnded("completed").mebibytes("memory_peak_bytes"))
                .isBetween(24.0, 33.0);
    }

    @Test
    default void aChildKilledForMemoryEndsTheJobThoughItsShellWouldReturnZero() {
        assertThat(killLine(jobs().run("masked", "--memory 32M", bash("hold 64 0; exit 0"))))
                .contains("memory limit");

        JobReport job = jobs().report("masked").expectEnded("memory-limit");
        assertThat(job.number("exit_status")).isEqualTo(137);
    }

    @ParameterizedTest
    @CsvSource({
        "fails, exit 3, 3, completed",
        "mimics, exit 137, 137, completed",
        "crashes, kill -SEGV $$, 139, signalled",
        "shot, kill -KILL $$, 137, signalled"
    })
    default void aCommandThatEndsByItselfIsNotBlamedOnALimit(String id, String script, int status, String reason) {
        Result result = jobs().run(id, "--memory 32M --cpu-time 1m --wall-time 10m", bash("ulimit -c 0; " + script));

        assertThat(result.expect(status).err()).doesNotContainPattern(ANY_LIMIT);
        assertThat(jobs().report(id).expectEnded(reason).number("exit_status")).isEqualTo(status);
    }

    @Test
    default void aShortageInAnEnclosingCgroupIsNotTheVictimsFaultAndSparesItsNeighbour() {
        long neighbour = jobs().startSleeper("neighbour", "--memory 32M");
        Path own = Path.of(jobs().cgroupFile("neighbour", "memory.limit_in_bytes", "memory.max"));
        String pool = Node.quote(
                own.resolve("../..").normalize().resolve(own.getFileName()).toString());
        String before = node().sh("cat " + pool).text();
        node().sh("echo 96M >" + pool).ok();
        Result result;
        try {
            result = jobs().run("victim", "--memory 300M", bash("hold 400 0; exit 0"));
        } finally {
            node().sh("echo " + before + " >" + pool).ok();
        }

        assertThat(killLine(result)).doesNotContainPattern(ANY_LIMIT);
        jobs().report("victim").expectEnded("pool-out-of-memory");
        jobs().report("neighbour").expectRunning();
        assertThat(jobs().isAlive(neighbour)).isTrue();
        // What the neighbour heard of the shortage must not blur a later verdict of its own.
        assertThat(killLine(jobs().exec("neighbour", "hold 64 0")))
                .contains("memory limit")
                .doesNotContain("probably");
        jobs().end("neighbour").expectEnded("memory-limit");
    }

    @Test
    default void killEndsTheJobAndSaysWhoAsked() {
        Running job = jobs().runUntilReady("doomed", "--user ada", "trap '' TERM; echo ready; sleep 3600");
        node().as("ada", "cgwarden kill doomed").ok();

        assertThat(killLine(job.result())).contains("ada").doesNotContainPattern(ANY_LIMIT);
        jobs().report("doomed").expectEnded("killed");
    }

    @Test
    default void anEpilogThatFindsTheCommandRunningRecordsThatTheSchedulerEndedIt() {
        jobs().start("cancelled", "");
        Running job = jobs().execUntilReady("cancelled", "echo ready; sleep 3600");

        jobs().end("cancelled").expectEnded("ended-by-scheduler");
        assertThat(job.result().expect(137).err()).doesNotContainPattern(ANY_LIMIT);
    }

    @Test
    default void theReasonReachesStandardErrorTheEpilogBothLogsAndTheHistory() {
        jobs().start("told", "--user ada --queue small");
        Result result = node().as("ada", "cgwarden exec --job told -- hold 64 0");
        String reason = "job told killed: memory limit of 32 MiB reached after";
        String source = "from rule \"small\" (cgwarden.conf:4)";
        String ownersLog = agent().logDir() + "/jobs/ada/told.log";

        assertThat(result.expect(137).err()).contains(reason, source, "32 MiB at peak");
        assertThat(node().sh("cgwarden end --job told").text()).contains("memory limit of 32 MiB");
        node().await().untilAsserted(() -> {
            assertThat(agent().log()).contains(reason, source);
            assertThat(node().as("ada", "cat " + ownersLog).text()).contains(reason, source);
        });
        assertThat(node().as("bob", "cat " + ownersLog).expect(1).err()).contains("Permission denied");
        assertThat(agent().history("told")).singleElement().satisfies(json -> {
            JobReport job = new JobReport(json).expectEnded("memory-limit");
            assertThat(job.text("message")).contains(reason);
            assertThat(job.text("limit_sources/memory_bytes")).contains("small", "cgwarden.conf:4");
        });
    }

    @Test
    default void sharedMemoryIsNamedWhenItFilledTheLimitAndWhatStaysIsRecorded() {
        Result result = jobs().run("shm", "--memory 32M", "dd if=/dev/zero of=/dev/shm/filler bs=1M count=64");
        try {
            assertThat(result.expect(137).err()).contains("memory limit", "shared memory");
            assertThat(jobs().report("shm").expectEnded("memory-limit").mebibytes("memory_shared_left_bytes"))
                    .isBetween(24.0, 32.0);
        } finally {
            node().sh("rm -f /dev/shm/filler");
        }
    }
}
