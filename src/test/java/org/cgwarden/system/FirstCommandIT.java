package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A node with no configuration and no agent. */
@Tag("long")
class FirstCommandIT extends OnFreshNode {
    @Test
    void theReadmesFirstCommandIsKilledAndExplainedAndItsAgentLeaves() {
        // The pipes end only if the agent that run starts has kept none of them.
        Result result =
                node.sh("set -o pipefail; cgwarden run --slots 1 --memory 350M -- tail /dev/zero 2>&1 7>&1 | cat >&2");

        assertThat(killLine(result)).contains("killed: memory limit of 350 MiB reached");
        assertThat(agentProcesses()).hasSize(1);
        node.sh("pgrep -x tail").expect(1);
        jobs.awaitNoCgroups("*");

        node.await().until(() -> agentProcesses().isEmpty());
        assertThat(node.exists(agent.socket())).isFalse();
        assertThat(node.sh("find /sys/fs/cgroup -name 'cgwarden*'").text()).isEmpty();
        String id = killLine(result).split(" ")[2];
        assertThat(jobs.report(id).expectEnded("memory-limit").mebibytes("limits/memory_bytes"))
                .isEqualTo(350);
        assertThat(jobs.listed("history")).hasSize(1);
    }

    @Test
    void aClientThatArrivesAsTheAgentLeavesIsServed() {
        jobs.run("first", "", "true").ok();
        String idle = agentProcesses().get(0);
        // Stopped for longer than its idle time, the agent wakes to its timer and its clients at once.
        node.sh("sleep 0.5; kill -STOP " + idle + "; sleep 10.5").ok();
        List<Running> clients = Stream.generate(() -> node.background("cgwarden run -- echo served"))
                .limit(4)
                .toList();
        node.awaitSuccess("[ $(pgrep -xc cgwarden) -ge 4 ]");
        node.sh("kill -CONT " + idle).ok();

        assertThat(clients)
                .allSatisfy(client -> assertThat(client.result().text()).isEqualTo("served"));
        assertThat(jobs.listed("history")).hasSize(5);
    }

    @Test
    void runsThatRaceToStartAnAgentShareOne() {
        node.sh("seq 4 | xargs -P4 -I{} cgwarden run --job racer{} -- true").ok();

        assertThat(jobs.listed("history")).hasSize(4);
        node.await().untilAsserted(() -> assertThat(agentProcesses()).hasSize(1));
    }

    @Test
    void anAgentStartedByRunYieldsToAResidentOneWhichTakesOverItsJob() {
        Running job = jobs.runUntilReady(
                "handed",
                "--memory 32M",
                "mkfifo /run/trigger-handed; echo ready; read -r </run/trigger-handed; hold 64 0");

        String resident = String.valueOf(agent.launch("").pid());

        node.await().untilAsserted(() -> assertThat(agentProcesses()).containsExactly(resident));
        node.awaitSuccess("cgwarden status handed");
        trigger("handed");
        assertThat(killLine(job.result())).contains("memory limit");
        assertThat(agent.history("handed")).hasSize(1);
    }

    @Test
    void aSecondAgentIsRefusedAndTheFirstGoesOn() {
        startAgent("");
        long sleeper = jobs.startSleeper("kept", "");

        assertThat(refusal(node.sh("cgwarden agent"))).contains("agent");
        assertThat(refusal(node.sh("CGWARDEN_SOCKET=/run/other.sock cgwarden agent")))
                .contains(agent.stateDir());
        node.write("/run/other.conf", "agent { state-dir = /run/other, log-dir = /run/other }");
        refusal(node.sh("CGWARDEN_CONFIG=/run/other.conf cgwarden agent"));

        jobs.report("kept").expectRunning();
        assertThat(jobs.isAlive(sleeper)).isTrue();
    }

    @Test
    void withNoAgentHooksSaySoAndStartNoJvm() {
        node.addUsers("ada");

        for (String command : List.of("status", "start --job 1", "exec --job 1 -- echo ran", "end --job 1")) {
            Result result = node.sh("ulimit -v 32768; cgwarden " + command).expect(69);
            assertThat(result.err().lines()).singleElement().asString().contains(agent.socket());
            assertThat(result.out()).isEmpty();
        }
        Result unprivileged = node.as("ada", "cgwarden run -- echo ran").expect(69);
        assertThat(unprivileged.out()).isEmpty();
        assertThat(unprivileged.err()).hasLineCount(1).contains("use sudo");
        assertThat(refusal(node.as("ada", "cgwarden agent"))).contains("root");
        assertThat(agentProcesses()).isEmpty();
    }

    @Test
    void theAgentThatRunStartsIsNotHeldToTheCallersJavaOptionsOrAffinity() {
        String caller = "JAVA_TOOL_OPTIONS=-Xbad _JAVA_OPTIONS=-Xbad JDK_JAVA_OPTIONS=-Xbad taskset -c "
                + jobs.cpusOf(1).replaceFirst("[-,].*", "");

        Result result = node.sh(
                caller + " cgwarden run --slots 2 -- " + bash("unset OMP_NUM_THREADS; nproc; echo $JAVA_TOOL_OPTIONS"));

        assertThat(result.lines()).containsExactly("2", "-Xbad");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void aTreeThatWasMovedUsesItsClassArchiveAndTheCallersRelativePaths() {
        node.write("/run/here/my.conf", "defaults.pids = 77");

        node.sh("cd /run/here; CGWARDEN_CONFIG=my.conf CGWARDEN_SOCKET=my.sock cgwarden run --job here -- true")
                .ok();

        assertThat(node.read("/proc/" + agentProcesses().get(0) + "/maps")).contains(Node.TREE + "/lib/cgwarden.jsa");
        assertThat(node.sh("cd /run/here; CGWARDEN_CONFIG=my.conf cgwarden explain")
                        .text())
                .contains("77");
        assertThat(node.sh("CGWARDEN_SOCKET=/run/here/my.sock cgwarden report --json here")
                        .json()
                        .at("/limits/pids")
                        .asInt())
                .isEqualTo(77);
    }

    @Test
    void theClassArchiveIsMadeWithoutRoot() {
        node.addUsers("ada");
        String lib = Node.SCRATCH + "/lib";

        node.as("ada", "cp -R %s/lib %2$s && rm %2$s/cgwarden.jsa && %2$s/archive-classes".formatted(Node.TREE, lib))
                .ok();

        assertThat(node.exists(lib + "/cgwarden.jsa")).isTrue();
    }

    @Test
    void aBadConfigurationStopsTheFirstStartWithFileAndLine() {
        agent.configure("defaults {\n  memroy = 1G\n}\n");

        assertThat(refusal(node.sh("cgwarden run -- echo ran"))).contains("cgwarden.conf:2", "memroy", "memory");
        assertThat(node.exists(agent.socket())).isFalse();
    }

    @Test
    void aMissingControllerOrAReadOnlyHierarchyIsNamed() {
        needsCgroupV1("a missing controller");

        node.sh("mount -o remount,bind,ro /sys/fs/cgroup/cpuset").ok();
        assertThat(refusal(node.sh("cgwarden run -- echo ran"))).contains("cpuset");
        node.sh("mount -o remount,bind,rw /sys/fs/cgroup/cpuset; umount /sys/fs/cgroup/memory")
                .ok();
        assertThat(refusal(node.sh("cgwarden run --memory 1G -- echo ran"))).contains("memory");

        assertThat(node.sh("find /sys/fs/cgroup -name 'cgwarden*'").text()).isEmpty();
    }

    @Test
    void hierarchiesAreFoundWhereverTheyAreMounted() {
        needsCgroupV1("hierarchies in odd places");
        node.sh("mkdir '/run/odd place' && mount --move /sys/fs/cgroup/memory '/run/odd place'")
                .ok();

        assertThat(killLine(jobs.run("moved", "--memory 32M", "hold 64 0"))).contains("memory limit");
    }
}
