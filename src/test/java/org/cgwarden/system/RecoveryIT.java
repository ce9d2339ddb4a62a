package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.List;
import java.util.Map;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The agent may be stopped or killed at any moment. */
@Tag("long")
class RecoveryIT extends OnFreshNode {
    @BeforeEach
    void startFirstAgent() {
        startAgent("defaults.pids = 500");
    }

    @ParameterizedTest
    @ValueSource(strings = {"KILL", "TERM"})
    void theNextAgentAdoptsAJobWithItsCpusLimitsAndUsage(String signal) {
        long sleeper = jobs.startSleeper("adopted", "--memory 64M --cpu-time 1h --queue long --attempt 7");
        jobs.exec("adopted", "burn 0.3").ok();
        node.sh("cgwarden update adopted --cpu-time 1s").ok();
        JobReport before = jobs.report("adopted");

        agent.process().signal(signal);
        agent.process().result();
        agent.start();

        JobReport after = jobs.report("adopted").expectRunning();
        for (String key : List.of("cpus", "limits", "limit_sources", "started", "queue", "attempt", "warnings")) {
            assertThat(after.json().get(key)).as(key).isEqualTo(before.json().get(key));
        }
        assertThat(after.cpuSeconds()).isGreaterThanOrEqualTo(before.cpuSeconds());
        assertThat(after.number("wall_seconds")).isGreaterThan(before.number("wall_seconds"));
        assertThat(jobs.cpusOf(jobs.startSleeper("newer", ""))).isNotEqualTo(jobs.cpusOf(sleeper));
        assertThat(killLine(jobs.exec("adopted", "burn 20"))).contains("CPU time limit");
        jobs.end("adopted").expectEnded("cpu-time-limit");
        assertThat(agent.history("adopted")).hasSize(1);
    }

    @Test
    void jobsThatPassedALimitMeanwhileAreStoppedAndTheirWaitingCommandsTold() {
        long innocent = jobs.startSleeper("innocent", "--memory 32M --cpu-time 1s --wall-time 1h");
        jobs.start("cpu", "--cpu-time 300ms");
        jobs.start("memory", "--memory 32M");
        jobs.start("wall", "");
        Map<String, Running> guilty = Map.of(
                "cpu", execOnTrigger("cpu", "burn 0.5; echo over; sleep 3600"),
                "memory", execOnTrigger("memory", "hold 64 0; echo over $?; sleep 3600"),
                "wall", execOnTrigger("wall", "sleep 3; echo over; sleep 3600"));
        long wall = Math.round(jobs.report("wall").number("wall_seconds")) + 2;
        node.sh("cgwarden update wall --wall-time " + wall + "s").ok();

        agent.kill();
        guilty.keySet().forEach(this::trigger);
        guilty.values().forEach(job -> job.awaitOutput("over"));
        agent.start();

        assertThat(killLine(guilty.get("cpu").result())).contains("CPU time limit");
        assertThat(killLine(guilty.get("wall").result())).contains("wall time limit");
        assertThat(killLine(guilty.get("memory").result())).contains("memory limit");
        assertThat(guilty.get("memory").result().out()).contains("over 137");
        jobs.report("innocent").expectRunning();
        assertThat(jobs.isAlive(innocent)).isTrue();
    }

    @Test
    void aCommandThatEndsWhileTheAgentIsDownStillGetsTheRightStatus() {
        jobs.start("fine", "--memory 32M");
        jobs.start("masked", "--memory 32M");
        Running fine = execOnTrigger("fine", "echo leaving; exit 7");
        Running masked = execOnTrigger("masked", "hold 64 0; echo leaving");

        agent.kill();
        trigger("fine");
        trigger("masked");
        fine.awaitOutput("leaving");
        masked.awaitOutput("leaving");
        agent.start();

        assertThat(fine.result().expect(7).err()).isEmpty();
        assertThat(killLine(masked.result())).contains("memory limit");
        assertThat(jobs.end("fine").expectEnded("completed").number("exit_status"))
                .isEqualTo(7);
    }

    @Test
    void aRunOutlivesTheAgentButNotItsOwnLauncher() {
        Running kept = jobs.runUntilReady("kept", "", "trap 'exit 5' TERM; sleep 3600 & echo ready; wait");
        Running orphan = jobs.runUntilReady("orphan", "", "echo ready; sleep 3600");

        agent.kill();
        orphan.signal("KILL");
        agent.start();

        jobs.awaitEnd("orphan");
        jobs.report("kept").expectRunning();
        kept.signal("TERM");
        kept.result().expect(5);
        jobs.awaitNoCgroups("*");
        assertThat(jobs.listed("history")).map(job -> job.text("job")).containsExactlyInAnyOrder("kept", "orphan");
    }

    @Test
    void aKilledJobStaysClosedAcrossARestartAndKeepsItsOneRecord() {
        jobs.start("closed", "--memory 32M");
        jobs.exec("closed", "hold 64 0").expect(137);

        agent.kill();
        agent.start();

        assertThat(killLine(jobs.exec("closed", "true"))).contains("memory limit");
        jobs.end("closed").expectEnded("memory-limit");
        assertThat(agent.history("closed")).hasSize(1);
    }

    @Test
    void aKillDoesNotWaitForASlowDiskButItsRecordDoesAndIsWrittenOnce() {
        jobs.start("slow", "--memory 32M");
        int pid = agent.process().pid();
        node.background("exec strace -f -o /dev/null -e inject=openat:delay_enter=600s -P %s/jobs/*.json -p %d"
                .formatted(agent.stateDir(), pid));
        node.awaitSuccess("! grep -q 'TracerPid:.0' /proc/%d/task/*/status".formatted(pid));

        assertThat(killLine(jobs.exec("slow", bash("hold 64 0; sleep 3600")))).contains("memory limit");
        node.sh("kill -KILL %d $(pgrep -x strace)".formatted(pid)).ok();
        agent.process().result();
        agent.start();

        jobs.end("slow").expectEnded("memory-limit");
        assertThat(agent.history("slow")).hasSize(1);
    }

    @Test
    void aWallLimitIsNotSaidToHaveKilledACommandThatLeftWhileNoAgentRan() {
        Running run = jobs.runUntilReady(
                "left", "--wall-time 1h", "echo ready; until [ -e /run/go ]; do sleep 0.1; done; exit 3");
        double wall = jobs.report("left").number("wall_seconds");
        node.sh("cgwarden update left --wall-time " + (Math.round(wall) + 4) + "s")
                .ok();
        agent.kill();
        for (String cgroup : jobs.cgroups("left")) {
            node.awaitSuccess(
                    "for p in $(<%1$s/cgroup.procs); do echo $p >%1$s/../../cgroup.procs; done; ! grep -q . %1$s/cgroup.procs"
                            .formatted(cgroup));
        }
        agent.start();

        node.await()
                .until(
                        () -> jobs.report("left"),
                        job -> job.json().hasNonNull("reason") || job.number("wall_seconds") > wall + 6);
        node.sh("touch /run/go").ok();

        assertThat(run.result().expect(3).err()).doesNotContain("killed");
        jobs.awaitEnd("left").expectEnded("completed");
    }

    @Test
    void aKillThatWasUnderWayIsFinishedUnderItsFirstReason() {
        long sleeper = jobs.startSleeper("dying", "");
        makeUnkillable(sleeper);
        Running kill = node.background("cgwarden kill dying");
        node.awaitSuccess("grep -i killed " + agent.stateDir() + "/jobs/*.json");

        agent.kill();
        agent.start();
        makeKillable();

        jobs.awaitEnd("dying").expectEnded("killed");
        kill.result().ok();
        assertThat(jobs.isAlive(sleeper)).isFalse();
        assertThat(agent.history("dying")).hasSize(1);
    }

    @Test
    void hooksCalledDuringARestartWaitForItAndTakeEffectOnce() {
        jobs.startSleeper("old", "");
        agent.process().signal("STOP");
        Running cutOff = node.background("cgwarden end --json --job old");
        node.awaitSuccess("pgrep -x cgwarden");
        agent.kill();
        Running early = node.background("cgwarden start --job new");

        agent.start();

        early.result().ok();
        assertThat(cutOff.result().json().path("state").asText()).isEqualTo("ended");
        assertThat(jobs.listed("status")).map(job -> job.text("job")).containsExactly("new");
        assertThat(agent.history("old")).hasSize(1);
    }

    @Test
    void aHookCalledBetweenAnOrderlyStopAndTheNextStartWaitsToo() {
        jobs.startSleeper("old", "");
        agent.stop();
        Running epilog = node.background("cgwarden end --json --job old");

        agent.start();

        assertThat(epilog.result().json().path("state").asText()).isEqualTo("ended");
    }

    @Test
    void theSocketsNameIsNeverMissingDuringARestart() {
        agent.kill();

        agent.start("strace -f -qq -e trace=unlink,unlinkat,rename,renameat,renameat2 -o /run/trace");

        assertThat(node.read("/run/trace").lines().filter(call -> call.contains(agent.socket() + '"')))
                .singleElement()
                .asString()
                .contains("rename");
    }

    @Test
    void emptyCgroupsWithoutStateAreSweptButPopulatedOnesAreLeftAlone() {
        jobs.start("half", "");
        long stateless = jobs.startSleeper("stateless", "");
        long garbled = jobs.startSleeper("garbled", "--wall-time 1h");
        long sound = jobs.startSleeper("sound", "");
        agent.kill();
        node.sh(
                        "cd " + agent.stateDir()
                                + "/jobs && rm $(grep -lwE 'half|stateless' *.json) && truncate -s 40 $(grep -lw garbled *.json)")
                .ok();

        agent.start();

        jobs.awaitNoCgroups("half");
        jobs.report("sound").expectRunning();
        assertThat(logLines("WARN|ERROR"))
                .anyMatch(line -> line.contains("garbled"))
                .anyMatch(line -> line.contains("stateless"));
        jobs.run("later", "", "true").ok();
        assertThat(List.of(stateless, garbled, sound)).allMatch(jobs::isAlive);
        assertThat(node.read("/proc/" + garbled + "/cgroup")).contains("job.garbled.");
    }

    @Test
    void aConfigurationThatHasGoneBadGivesWayToTheLastGoodOne() {
        agent.kill();
        agent.configure("defaults { pids = ");

        agent.start();

        jobs.run("after", "", "true").ok();
        assertThat(jobs.report("after").number("limits/pids")).isEqualTo(500);
        assertThat(logLines("WARN|ERROR"))
                .anyMatch(line -> line.contains("cgwarden.conf") && line.contains("last good"));
        assertThat(refusal(node.sh("cgwarden reload"))).contains("cgwarden.conf");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void afterARebootOrWithItsCgroupsGoneAJobIsLostAndItsOldPidsAreLeftAlone(boolean rebooted) {
        long oldPid = jobs.startSleeper("before", "--cpu-time 1h");
        List<String> cgroups = jobs.cgroups("before");
        agent.kill();
        for (String cgroup : cgroups) {
            String top = cgroup.substring(0, cgroup.indexOf("/cgwarden"));
            node.sh(
                            "{ echo %1$d >%2$s/cgroup.procs || echo %1$d >/sys/fs/cgroup/shell/cgroup.procs; } && find %3$s -depth -type d -delete"
                                    .formatted(oldPid, top, cgroup))
                    .ok();
        }
        if (rebooted) {
            node.sh("cd /proc/sys/kernel/random && cat uuid >/run/boot_id && mount --bind /run/boot_id boot_id")
                    .ok();
        }

        agent.start();

        assertThat(jobs.awaitEnd("before").expectEnded("lost").text("message")).doesNotContain("limit of");
        assertThat(jobs.isAlive(oldPid)).isTrue();
        if (!rebooted) {
            jobs.end("before").expectEnded("lost");
        }
        assertThat(jobs.run("before", "", "echo ran").text()).isEqualTo("ran");
        assertThat(agent.history("before")).hasSize(2);
    }

    @Test
    void anAgentStartedInAnotherCgroupFindsTheJobsOfTheLast() {
        needsCgroupV1("an agent in another cgroup");
        long sleeper = jobs.startSleeper("found", "--memory 32M");
        agent.kill();

        node.write(
                "/run/elsewhere",
                "#!/bin/sh\ncd /sys/fs/cgroup/memory && mkdir other && echo $$ >other/cgroup.procs && exec \"$@\"\n");
        agent.start("/run/elsewhere");

        assertThat(killLine(jobs.exec("found", "hold 64 0"))).contains("memory limit");
        assertThat(jobs.isAlive(sleeper)).isFalse();
    }
}
