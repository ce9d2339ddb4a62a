package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The disk, the clock or the name service fails, and enforcement goes on. */
@Tag("long")
class HostFaultsIT extends OnFreshNode {
    private static final String STATE = "/var/lib/cgwarden";
    private static final String FILL = "! cat /dev/zero >%s/filler";

    @Test
    void aFullStateDiskStopsNoKillAndLosesNoRecord() {
        mountSmallDisk(STATE);
        survivesWithoutItsState(FILL.formatted(STATE), "rm " + STATE + "/filler", "No space left");
    }

    @Test
    void aReadOnlyStateDiskStopsNoKillAndLosesNoRecord() {
        survivesWithoutItsState("mount --bind -o ro %1$s %1$s".formatted(STATE), "umount --lazy " + STATE, "Read-only");
    }

    @Test
    void aJobWhoseStateCanBeSavedNowhereIsRefusedAndLeavesNothing() {
        startAgent("");
        node.sh("for place in " + STATE + " /run/cgwarden; do mount --bind -o ro $place $place; done")
                .ok();

        assertThat(refusal(node.sh("cgwarden start --job unsaved"))).contains("cannot save", "agent.state-dir");
        assertThat(jobs.cgroups("*")).isEmpty();
    }

    @Test
    void aFullLogDiskStopsNothingAndLoggingResumes() {
        mountSmallDisk(agent.logDir());
        startAgent("");
        node.sh(FILL.formatted(agent.logDir())).ok();

        for (int turn = 0; turn < 12; turn++) {
            assertThat(killLine(jobs.run("unlogged", "--cpu-time 20ms", "burn 20")))
                    .contains("CPU time limit");
        }
        assertThat(agent.history("unlogged")).hasSize(12);

        node.sh("rm " + agent.logDir() + "/filler").ok();
        node.await().untilAsserted(() -> {
            jobs.run("heard", "--cpu-time 20ms", "burn 20");
            assertThat(agent.log()).contains("job heard killed");
        });
    }

    @Test
    void aTornLastLineOfHistoryCostsNoOtherRecord() {
        startAgent("");
        jobs.run("before", "", "true").ok();
        assertThat(agent.history("before")).hasSize(1);
        agent.kill();
        node.sh("cd " + STATE + " && torn=$(head -c 60 history.jsonl) && printf %s \"$torn\" >>history.jsonl")
                .ok();

        agent.start();
        jobs.run("after", "", "true").ok();

        assertThat(jobs.listed("history")).map(job -> job.text("job")).containsExactlyInAnyOrder("before", "after");
    }

    @ParameterizedTest
    @ValueSource(ints = {864_000, -864_000})
    void aClockThatJumpsNeitherKillsNorSparesAJob(int seconds) {
        String shiftedClock = "env LD_PRELOAD=" + Node.WORKLOADS + "/shifted-clock.so";
        agent.start(shiftedClock);
        jobs.startSleeper("patient", "--wall-time 1h --cpu-time 1s");
        jobs.startSleeper("brief", "--wall-time 3s");

        node.write("/run/clock-shift", String.valueOf(seconds));

        jobs.awaitEnd("brief").expectEnded("wall-time-limit");
        jobs.report("patient").expectRunning();
        agent.kill();
        agent.start(shiftedClock);
        assertThat(jobs.report("patient").expectRunning().number("wall_seconds"))
                .isBetween(3.0, 600.0);
        assertThat(killLine(jobs.exec("patient", "burn 20"))).contains("CPU time limit");
        jobs.run("shifted", "", "true").ok();
        Duration shift = Duration.between(
                OffsetDateTime.now(),
                OffsetDateTime.parse(jobs.report("shifted").text("started")));
        assertThat(shift.toSeconds()).as("the jump that the agent saw").isCloseTo(seconds, within(600L));
    }

    @Test
    void aNameServiceThatHangsHoldsUpOnlyTheStartsThatNeedIt() {
        node.addUsers("ada", "bob");
        agent.start("unshare --mount --propagation private");
        jobs.start("running", "--user ada --cpu-time 300ms");
        jobs.startSleeper("unwanted", "--user ada");
        // To the agent alone, the list of accounts becomes a pipe that nobody writes.
        String inAgent = "nsenter --mount --target " + agent.process().pid() + " ";
        node.sh("mkfifo /run/silent && " + inAgent + "mount --bind /run/silent /etc/passwd")
                .ok();
        List<Running> waiting = IntStream.range(0, 40)
                .mapToObj(n -> node.background("cgwarden start --user bob --job waits" + n))
                .toList();
        node.awaitSuccess("grep -q wait_for_partner /proc/" + agent.process().pid() + "/task/*/wchan");

        assertThat(killLine(node.as("ada", "cgwarden exec --job running -- burn 20")))
                .contains("CPU time limit");
        jobs.end("running").expectEnded("cpu-time-limit");
        node.as("ada", "cgwarden kill unwanted").ok();
        jobs.end("unwanted").expectEnded("killed");

        node.sh(inAgent + "umount --lazy /etc/passwd && : <>/run/silent").ok();
        assertThat(waiting)
                .allSatisfy(start -> assertThat(start.result().status()).isIn(0, 125));
        jobs.start("afterwards", "--user bob");
    }

    @Test
    void symlinksInTheLogAndStateDirectoriesAreNotFollowed() {
        node.addUsers("ada", "bob");
        startAgent("");
        node.write("/run/precious/file", "precious\n");
        jobs.run("first", "--user ada --cpu-time 20ms", "burn 20").expect(137);
        String logs = agent.logDir() + "/jobs";
        node.awaitSuccess("test -s " + logs + "/ada/first.log");
        assertThat(node.as("ada", "ln -s /run/precious/file " + logs + "/ada/own.log")
                        .status())
                .isNotZero();
        agent.kill();
        node.sh(
                        "ln -s /run/precious/file %1$s/ada/linked.log && ln -s /run/precious %1$s/bob && ln -sf /run/precious/file %2$s/history.jsonl"
                                .formatted(logs, STATE))
                .ok();
        agent.start();

        assertThat(killLine(jobs.run("linked", "--user ada --cpu-time 20ms", "burn 20")))
                .contains("CPU time limit");
        assertThat(killLine(jobs.run("linked", "--user bob --cpu-time 20ms", "burn 20")))
                .contains("CPU time limit");

        agent.stop();
        assertThat(node.sh("cd /run/precious; stat -c '%n %U %a' . *; cat file").lines())
                .containsExactly(". root 755", "file root 644", "precious");
    }

    private void survivesWithoutItsState(String breakDisk, String mendDisk, String cause) {
        startAgent("");
        List<String> ids = new ArrayList<>(
                IntStream.range(0, 8).mapToObj(n -> "guilty" + n).toList());
        ids.forEach(id -> jobs.start(id, "--cpu-time 50ms"));
        node.sh(breakDisk).ok();

        for (String id : ids) {
            assertThat(killLine(jobs.exec(id, "burn 20"))).contains("CPU time limit");
            jobs.end(id).expectEnded("cpu-time-limit");
        }
        jobs.awaitNoCgroups("*");
        jobs.start("late", "--cpu-time 50ms");
        assertThat(logLines("(WARN|ERROR).*" + cause))
                .as("once for the state, once for the history")
                .hasSize(2);
        agent.kill();
        agent.start();
        assertThat(killLine(jobs.exec("late", "burn 20"))).contains("CPU time limit");
        ids.add("late");

        node.sh(mendDisk).ok();
        jobs.run("mended", "", "true").ok();
        node.await()
                .untilAsserted(
                        () -> assertThat(node.read(STATE + "/history.jsonl")).contains(ids));
        agent.kill();
        agent.start();
        assertThat(jobs.listed("history").stream()
                        .filter(job -> job.text("reason").equals("cpu-time-limit")))
                .map(job -> job.text("job"))
                .containsExactlyInAnyOrderElementsOf(ids);
        assertThat(jobs.listed("history")).hasSize(ids.size() + 1);
    }

    private void mountSmallDisk(String directory) {
        node.sh("mount --mkdir -t tmpfs -o size=1M,mode=755 tmpfs " + directory).ok();
    }
}
