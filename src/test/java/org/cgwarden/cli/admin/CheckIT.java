package org.cgwarden.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** {@code check} on a node that lacks one thing or another. */
@NeedsSandbox
class CheckIT {
    private static final String UNMOUNT_CGROUPS = "umount --recursive /sys/fs/cgroup";

    private static Node node;
    private static Agent agent;

    @BeforeAll
    static void startNode() {
        node = Node.sandbox();
        node.addUsers("ada");
        // On cgroup v2, only a running agent shows where jobs would go.
        agent = node.startAgent("");
    }

    @BeforeEach
    void resetConfiguration() {
        agent.configure("");
    }

    @AfterAll
    static void endNode() {
        if (node != null) {
            node.close();
        }
    }

    @Test
    void listsEachCapabilityAndLeavesNoCgroup() {
        Result result = node.sh("cgwarden check");

        assertThat(result.text())
                .containsPattern("working +controllers +cpuset")
                .containsPattern("working +delegation")
                .containsPattern("(working|missing) +swap")
                .containsPattern("(working|missing) +perf_alarm");
        assertThat(node.sh("find /sys/fs/cgroup -name '*check*'").text()).isEmpty();
    }

    @Test
    void aMissingPerfAlarmGetsItsRemedyAndIsNoFailure() {
        JsonNode check = node.sh("without perf -- cgwarden check --json").json();

        assertThat(check.path("ok").asBoolean()).isTrue();
        assertThat(check.at("/host/perf_alarm/state").asText()).isEqualTo("missing");
        assertThat(check.at("/host/perf_alarm/remedy").asText()).contains("perf_event");
    }

    @Test
    void missingControllersFailItWithTheirRemedy() {
        Result result = after(UNMOUNT_CGROUPS, "cgwarden check").expect(125);

        assertThat(result.out()).containsPattern("missing +controllers +no cpuset.*\n +remedy +mount");
        assertThat(result.out()).containsPattern("untested +delegation");
        assertThat(result.err()).hasLineCount(1).contains("controllers", "mount");
    }

    @Test
    void readOnlyCgroupsFailItWithTheirRemedy() {
        String readOnly = "findmnt -rn -t cgroup,cgroup2 -o TARGET | xargs -n 1 mount -o remount,bind,ro";

        Result result = after(readOnly, "cgwarden check").expect(125);

        assertThat(result.out()).containsPattern("missing +delegation.*\n +remedy .*read-write");
    }

    @Test
    void reservingEveryCpuFailsIt() {
        agent.configure("cores.reserved = \"0-4095\"");

        assertThat(node.sh("cgwarden check").expect(125).err()).contains("cores.reserved");
    }

    @Test
    void theHostNeedsRootButTheConfigurationAloneNeedsNeitherRootNorCgroups() {
        assertThat(node.as("ada", "cgwarden check").expect(125).err()).contains("root", "--no-host");

        JsonNode check = after(UNMOUNT_CGROUPS, Node.asUser("ada", "cgwarden check --no-host --json"))
                .json();

        assertThat(check.path("ok").asBoolean()).isTrue();
        assertThat(check.path("host").isNull()).isTrue();
    }

    @Test
    void everyErrorOfTheConfigurationIsListedWithItsLine() {
        agent.configure("mdoe = audit\ndefaults.memory = 350\n");

        Result result = node.sh("cgwarden check --no-host").expect(125);

        assertThat(result.out()).contains("2 errors", "cgwarden.conf:1", "\"mode\"", "cgwarden.conf:2");
        assertThat(result.err()).hasLineCount(1);
    }

    @Test
    void slurmsSettingsAreReadWithTheHostAndFailNothing() {
        String file = Node.SCRATCH + "/slurm.conf";
        node.write(file, "TaskPlugin=task/cgroup\nProlog=" + Node.TREE + "/conf/slurm/prolog\nPartitionName=batch\n");
        node.write(Node.SCRATCH + "/cgroup.conf", "ConstrainRAMSpace=yes\n");
        agent.configure("rules += { name = a, match.queue = [batch, bach], maximum.memory = 100M }");

        assertThat(node.sh("SLURM_CONF=" + file + " cgwarden check").text())
                .contains(": TaskProlog does not lead", "maximum for memory will not apply", "the queue \"bach\"")
                .doesNotContain(": Prolog does not lead");
        assertThat(node.sh("SLURM_CONF=" + file + " cgwarden check --no-host").text())
                .doesNotContain("warning");
        assertThat(node.sh("cgwarden check").text()).doesNotContain("Slurm", "Grid Engine", "LSF", "bach");
    }

    /** Runs a command after a change of mounts that it alone sees. */
    private static Result after(String change, String command) {
        return node.sh("unshare --mount bash -ec " + Node.quote(change + "; " + command));
    }
}
