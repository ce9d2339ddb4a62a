package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import java.util.List;
import java.util.stream.IntStream;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.cgwarden.harness.Tracer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What is late, unknown or left over neither kills a job nor is held against it. */
@Tag("long")
class EvidenceIT extends OnFreshNode {
    @Test
    void anAgentThatStallsBetweenTwoNotificationsDoesNotTakeThePoolsShortageForAJobsOwn() {
        needsCgroupV1("a stall between two notifications");
        long total = node.sh("awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo")
                .number();
        startAgent("memory.reserved = " + (total - 100) + "M\nrules += { match.queue = lenient, on-oom = process }");
        List<String> sleepers = List.of("asleep1", "asleep2", "asleep3");
        for (String id : sleepers) {
            jobs.startSleeper(id, "--memory 16M");
            jobs.exec(id, bash("cd %s && truncate -s 64M %2$s && cat %2$s >/dev/null".formatted(Node.SCRATCH, id)))
                    .ok();
            // A charge that fails leaves the peak up to a batch of pages short.
            assertThat(jobs.report(id).mebibytes("memory_peak_bytes")).isGreaterThan(14);
        }
        jobs.start("greedy", "--queue lenient");
        Running greedy = execOnTrigger("greedy", "until [ -e /run/enough ]; do hold 200 0; echo $?; sleep 0.2; done");

        try (Tracer stalls =
                new Tracer(node, agent, "-P 'anon_inode:[eventfd]' -e trace=read -e inject=read:delay_exit=1200ms")) {
            trigger("greedy");
            greedy.awaitOutput("137");
            node.await()
                    .until(() -> stalls.calls()
                                    .lines()
                                    .filter(call -> call.contains("DELAYED"))
                                    .count()
                            > 6);
        }
        node.write("/run/enough", "");
        greedy.result();

        sleepers.forEach(id -> jobs.report(id).expectRunning());
        assertThat(killLine(jobs.exec("asleep1", "hold 32 0"))).contains("memory limit of 16 MiB");
    }

    @Test
    void anAgentThatIsShortOfDescriptorsKillsNoJobThatItTakesOver() {
        startAgent("");
        String script = bash("trap 'exit 0' USR1; sleep 3600 & echo ready; wait");
        List<Running> launchers = IntStream.range(0, 30)
                .mapToObj(n -> node.background("exec cgwarden run --job asleep" + n + " -- " + script))
                .toList();
        launchers.forEach(launcher -> launcher.awaitOutput("ready"));

        agent.kill();
        agent.start("prlimit --nofile=128:128");

        // Long enough for a second look at each launcher.
        node.sh("sleep 3").ok();
        assertThat(launchers.stream().filter(Running::isDone).map(Running::result))
                .isEmpty();
        for (Running launcher : launchers) {
            launcher.signal("USR1");
            assertThat(launcher.result().ok().err()).isEmpty();
        }
        node.await()
                .untilAsserted(() -> assertThat(jobs.listed("history"))
                        .map(job -> job.text("reason"))
                        .hasSize(30)
                        .containsOnly("completed"));
        jobs.awaitNoCgroups("*");
    }

    @Test
    void aStateFileThatCouldNotBeDeletedDoesNotCloseTheNextJobOfThatName() {
        startAgent("");
        jobs.start("7", "--memory 32M");
        jobs.exec("7", "hold 64 0").expect(137);
        jobs.awaitNoCgroups("7");
        node.sh("mount --bind -o ro %1$s %1$s".formatted(agent.stateDir())).ok();
        jobs.end("7").expectEnded("memory-limit");

        agent.stop();
        node.sh("umount --lazy " + agent.stateDir()).ok();
        agent.start();

        jobs.start("7", "--memory 32M");
        assertThat(jobs.exec("7", "echo ran").text()).isEqualTo("ran");
        jobs.end("7").expectEnded("completed");
        assertThat(agent.history("7"))
                .map(job -> job.path("reason").asText())
                .containsExactly("memory-limit", "completed");
    }

    @Test
    void aCommandThatEndedInTimeIsNotBlamedForItsLaunchersLateReport() {
        startAgent("");
        Running launcher = jobs.runUntilReady(
                "punctual", "", "mkfifo /run/trigger-punctual; echo $$ ready; read -r </run/trigger-punctual");
        long command =
                Long.parseLong(launcher.soFar().out().replace("ready", "").strip());
        launcher.signal("STOP");
        trigger("punctual");
        node.await().until(() -> !jobs.isAlive(command));

        // Set only now, the limit cannot strike early on a slow machine.
        long limit = Math.round(jobs.report("punctual").number("wall_seconds")) + 2;
        node.sh("cgwarden update punctual --wall-time " + limit + "s && sleep 5")
                .ok();
        launcher.signal("CONT");

        assertThat(launcher.result().ok().err()).isEmpty();
        assertThat(jobs.awaitEnd("punctual").expectEnded("completed").number("exit_status"))
                .isZero();
    }

    @Test
    void aCommandWhoseLauncherFoundNoAgentIsNotSaidToBeEndedByTheScheduler() {
        startAgent("");
        jobs.start("unheard", "");
        Running launcher = execOnTrigger("unheard", "exit 0");
        agent.kill();
        trigger("unheard");
        assertThat(launcher.result().ok().err()).contains("no agent answers");

        agent.start();

        assertThat(jobs.end("unheard").text("reason")).isIn("completed", "abandoned");
    }

    @Test
    void anOwnersConnectionsDoNotTakeTheDescriptorsThatAKillNeeds() {
        node.addUsers("ada");
        agent.configure("");
        agent.start("prlimit --nofile=128:128");
        jobs.start("guilty", "--cpu-time 300ms");
        Running guilty = execOnTrigger("guilty", "burn 20");
        node.background(Node.asUser("ada", "exec crowd 128")).awaitOutput("ready");

        trigger("guilty");

        assertThat(killLine(guilty.result())).contains("CPU time limit");
        assertThat(logLines("Too many open files")).isEmpty();
    }
}
