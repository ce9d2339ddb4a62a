package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** update, reload and release, on jobs that are running. */
@Tag("long")
class AdminCommandsIT extends OnFreshNode {
    @BeforeEach
    void startAgentWithADefault() {
        startAgent("defaults.memory = 32M");
    }

    @Test
    void updateRaisesAndLowersMemory() {
        jobs.startSleeper("resized", "");

        node.sh("cgwarden update resized --memory 128M").ok();
        jobs.exec("resized", "hold 100 0").ok();
        node.sh("cgwarden update resized --memory 48M").ok();

        assertThat(killLine(jobs.exec("resized", "hold 64 0"))).contains("memory limit of 48 MiB");
        JobReport job = jobs.end("resized");
        assertThat(job.text("limit_sources/memory_bytes")).contains("update");
        assertThat(job.list("warnings")).isEmpty();
    }

    @Test
    void updateSaysWhatItChangedAndAnArrayIsCalledOne() {
        jobs.start("80_1", "");
        jobs.start("80_2", "");

        assertThat(node.sh("cgwarden update 80_1 --pids 7 --cpu-time-soft 10m").text())
                .isEqualTo("job 80_1: soft CPU time is now 10 min, pids is now 7");
        assertThat(node.sh("cgwarden update --help").text()).contains("--pids").doesNotContain("--slots");
        assertThat(node.sh("cgwarden status 80").text()).contains("80_1", "80_2");
        assertThat(refusal(node.sh("cgwarden kill 80"))).contains("is an array", "80_1");
    }

    @Test
    void checkFindsWhatDoesNotFitThisNode() {
        agent.configure("""
                memory.reserved = 900T, history.archive-dir = /run/absent, access.trusted = [root, batsh]
                rules += { match { user = [root, adda], group = [root, fysics] } }
                """);

        Result result = node.sh("cgwarden check").expect(125);

        assertThat(result.err()).contains("memory.reserved");
        assertThat(result.out().lines().filter(line -> line.contains("warning")))
                .hasSize(5);
        assertThat(result.out())
                .contains("cgwarden reload", "/run/absent", "batsh", "user \"adda\"", "group \"fysics\"");
        assertThat(node.sh("cgwarden check --no-host").text()).doesNotContain("warning");
    }

    @Test
    void checkSaysWhenTheFileOrTheHooksAreNotInForce() {
        agent.configure("mode = audit, metrics.listen = \"127.0.0.1:9306\", rules += { match.queue = a }");
        assertThat(node.sh("cgwarden check").text()).contains("older configuration");

        assertThat(node.sh("cgwarden reload").text()).endsWith("restart the agent to apply the new metrics.listen");
        assertThat(node.sh("cgwarden check").text())
                .containsOnlyOnce("warning")
                .contains("still has the old metrics.listen: restart it");
        assertThat(node.sh("cgwarden status").text())
                .contains("Restart due: the agent still has the old metrics.listen.");
        agent.stop();
        agent.start();
        assertThat(node.sh("cgwarden check && cgwarden status").text()).doesNotContain("warning", "Restart due");
        assertThat(node.sh("touch /etc/cgwarden/disabled; cgwarden check").text())
                .contains("hooks do nothing");
    }

    @Test
    void updateTakesFileCacheBackButNeverCausesAKill() {
        jobs.start("holder", "--memory 256M");
        Running holder =
                node.background("cgwarden exec --job holder -- hold 64 3600").awaitOutput("64");
        jobs.exec("holder", "dd if=/dev/zero of=" + Node.SCRATCH + "/cache bs=1M count=128 conv=fsync")
                .ok();

        assertThat(refusal(node.sh("cgwarden update holder --memory 48M --wall-time 1h")))
                .contains("48 MiB");
        JobReport unchanged = jobs.report("holder").expectRunning();
        assertThat(unchanged.mebibytes("limits/memory_bytes")).isEqualTo(256);
        assertThat(unchanged.isNull("limits/wall_seconds")).isTrue();

        node.sh("cgwarden update holder --memory 100M").ok();
        assertThat(jobs.report("holder").expectRunning().mebibytes("limits/memory_bytes"))
                .isEqualTo(100);
        assertThat(holder.isDone()).isFalse();
    }

    @Test
    void updateMovesTheCpuAndWallDeadlinesBothWays() {
        jobs.startSleeper("extended", "--cpu-time 200ms --wall-time 4s");
        node.sh("cgwarden update extended --cpu-time unlimited --wall-time 1h").ok();
        jobs.startSleeper("shortened", "--wall-time 1h");
        long soon = Math.round(jobs.report("shortened").number("wall_seconds")) + 4;
        node.sh("cgwarden update shortened --wall-time " + soon + "s").ok();
        jobs.exec("extended", "burn 0.4").ok();

        jobs.awaitEnd("shortened").expectEnded("wall-time-limit");

        assertThat(jobs.report("extended").expectRunning().mebibytes("limits/memory_bytes"))
                .isEqualTo(32);
        node.sh("cgwarden update extended --cpu-time 600ms").ok();
        assertThat(killLine(jobs.exec("extended", "burn 20"))).contains("CPU time limit");
        assertThat(refusal(node.sh("cgwarden update absent --memory 1G"))).contains("absent");
    }

    @Test
    void reloadAndSighupApplyToNewJobsAndABadFileChangesNothing() {
        jobs.startSleeper("old", "");

        agent.configure("defaults.memory = 64M");
        node.sh("cgwarden reload").ok();
        assertThat(memoryOfANewJob()).isEqualTo(64);

        agent.configure("defaults.memory = 96M");
        agent.process().signal("HUP");
        node.await().until(() -> memoryOfANewJob() == 96);

        agent.configure("\ndefaults.memory = 128");
        assertThat(refusal(node.sh("cgwarden reload"))).contains("cgwarden.conf:2");
        agent.configure("\n\ndefaults.memory = 128");
        agent.process().signal("HUP");
        node.await()
                .untilAsserted(
                        () -> assertThat(logLines("WARN|ERROR")).anyMatch(line -> line.contains("cgwarden.conf:3")));
        assertThat(memoryOfANewJob()).isEqualTo(96);
        assertThat(jobs.report("old").expectRunning().mebibytes("limits/memory_bytes"))
                .isEqualTo(32);
    }

    @Test
    void releaseLiftsEveryLimitAndKillsNothingEvenAfterARestartOrAnEpilog() {
        long sleeper = jobs.startSleeper("freed", "--cpu-time 300ms --pids 4");
        long kept = jobs.startSleeper("kept", "");
        Running command = execOnTrigger(
                "freed", "set -e; hold 64 0; burn 0.5; for n in {1..6}; do sleep 0.2 & done; wait; exit 9");

        node.sh("cgwarden release freed").ok();

        assertThat(jobs.cpusOf(sleeper)).isEqualTo(jobs.cpusOf(1));
        assertThat(jobs.cpusOf(kept)).matches("[0-9]+");
        agent.kill();
        agent.start();
        trigger("freed");
        assertThat(command.result().expect(9).err()).isEmpty();
        assertThat(jobs.exec("freed", "echo ran").text())
                .as("a later step of the job")
                .isEqualTo("ran");
        jobs.end("freed").expectEnded("released");
        jobs.awaitNoCgroups("freed");
        assertThat(jobs.isAlive(sleeper)).isTrue();
        assertThat(agent.history("freed")).hasSize(1);
    }

    @Test
    void releaseAllFreesEveryJobAndRunGivesItsCommandsStatus() {
        long sleeper = jobs.startSleeper("one", "");
        Running run = jobs.runUntilReady(
                "two", "", "mkfifo /run/trigger-two; echo ready; read -r </run/trigger-two; hold 64 0");

        node.sh("cgwarden release --all").ok();

        trigger("two");
        run.result().ok();
        jobs.report("two").expectEnded("released");
        jobs.end("one").expectEnded("released");
        assertThat(jobs.isAlive(sleeper)).isTrue();
        assertThat(killLine(jobs.run("three", "", bash("hold 64 0")))).contains("memory limit");
    }

    private double memoryOfANewJob() {
        jobs.start("new", "");
        return jobs.end("new").mebibytes("limits/memory_bytes");
    }
}
