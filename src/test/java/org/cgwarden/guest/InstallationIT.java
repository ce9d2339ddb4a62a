package org.cgwarden.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.List;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.cgwarden.packaging.Packages;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One cgroup v2 node's life: bare, then with the .deb installed, upgraded and removed. Each step builds on the last. */
@Tag(Guest.TAG)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class InstallationIT {
    private static final String SHARED = Node.quote(Project.TREE + "/bin/cgwarden");
    private static final String CONFIGURATION = "/etc/cgwarden/cgwarden.conf";
    private static final String DROP_IN = "/run/systemd/system/cgwarden.service.d/watchdog.conf";
    private static final String EDIT = "defaults.memory-per-slot = 32M";
    private static final String LEFT_BEHIND =
            "find /sys/fs/cgroup -type d -name 'cgwarden*'; pgrep -x 'java|sleep'; true";

    private static Node node;
    private static Jobs jobs;
    private static long sleeper;
    private static String limits;

    @BeforeAll
    static void boot() {
        node = Guest.boot();
        node.sh("umount %1$s/lib && rm -r %1$s".formatted(Node.TREE)).ok();
        // On a busy host an emulated JVM can take longer to start than systemd allows.
        node.write("/run/systemd/system/service.d/slow.conf", "[Service]\nTimeoutStartSec=10min\n");
        jobs = new Jobs(node, Agent.standard(node));
    }

    @AfterAll
    static void halt() {
        if (node != null) {
            node.close();
        }
    }

    @Test
    @Order(1)
    void theFirstCommandWorksFromAReadOnlyShareAndItsAgentOutlivesTheCallersUnit() {
        // The second job keeps the agent from leaving while the caller's unit ends.
        String script =
                "%1$s run --slots 1 --memory 350M -- tail /dev/zero; status=$?; %1$s start --job stays; exit $status";
        node.write("/run/caller", "#!/bin/sh\n" + script.formatted(SHARED));

        Result first = node.sh("systemd-run --quiet --wait --pipe --collect --unit=caller /run/caller");

        assertThat(killLine(first)).contains("memory limit of 350 MiB");
        assertThat(node.sh("ps -o unit= -C java").text()).matches("cgwarden.*\\.scope");
        assertThat(node.sh("systemd-run --quiet --scope " + SHARED + " run -- echo ran")
                        .text())
                .isEqualTo("ran");
        node.sh(SHARED + " end --job stays").ok();
        awaitNothingLeft();
    }

    @ParameterizedTest
    @Order(2)
    @CsvSource({"ro, mounted read-write", "rw, agent.cgroup-parent"})
    void aContainerWhoseCgroupIsNotDelegatedIsToldWhatToChange(String mode, String remedy) {
        assertThat(refusal(inContainer(mode, SHARED + " run -- true; exit"))).contains(remedy);
        awaitNothingLeft();
    }

    @Test
    @Order(3)
    void anAgentAloneInADelegatedContainerRunsJobsAndLeavesItAsItWas() {
        String script = """
                mkdir /sys/fs/cgroup/{shell,agent}; echo $$ >/sys/fs/cgroup/shell/cgroup.procs
                echo +cpuset +cpu +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
                (echo 0 >/sys/fs/cgroup/agent/cgroup.procs; exec %1$s agent &>/dev/null) &
                until %1$s status &>/dev/null; do kill -0 $! || exit; sleep 0.5; done
                %1$s run --memory 32M -- tail /dev/zero; status=$?
                kill $!; wait
                find /sys/fs/cgroup/agent -mindepth 1 -type d; cat /sys/fs/cgroup/agent/cgroup.subtree_control
                exit $status
                """;

        Result result = inContainer("rw", script.formatted(SHARED));

        assertThat(killLine(result)).contains("memory limit");
        assertThat(result.out()).isBlank();
    }

    @Test
    @Order(4)
    void installingStartsTheAgent() {
        node.sh("dpkg -i " + Node.quote(Packages.built(".deb").toString())).ok();
        assertThat(unit("ActiveState", "Type", "UnitFileState"))
                .containsExactlyInAnyOrder("active", "notify", "enabled");

        node.sh("echo '" + EDIT + "' >>" + CONFIGURATION + " && systemctl reload cgwarden")
                .ok();

        assertThat(killLine(jobs.run("first", "", "hold 64 0"))).contains("memory limit of 32 MiB");
        sleeper = jobs.startSleeper("long", "--slots 1 --cpu-time 2s");
        limits = limitsInForce();
        assertThat(limits).contains(String.valueOf(32 << 20));
    }

    @ParameterizedTest
    @Order(5)
    @ValueSource(strings = {"systemctl daemon-reload", "systemctl daemon-reexec"})
    void aJobKeepsItsLimitsThrough(String command) {
        node.sh(command).ok();

        expectJobAsItWas();
    }

    @Test
    @Order(6)
    void aStoppedUnitLeavesJobsAndItsRuntimeDirectoryAlone() {
        node.sh("touch /run/cgwarden/mark && systemctl stop cgwarden").ok();

        assertThat(unit("ActiveState", "Result")).containsExactlyInAnyOrder("inactive", "success");
        assertThat(limitsInForce()).isEqualTo(limits);
        assertThat(node.exists("/run/cgwarden/mark")).isTrue();

        node.write(DROP_IN, "[Service]\nWatchdogSec=15\n");
        node.sh("systemctl daemon-reload && systemctl start cgwarden").ok();
        expectJobAsItWas();
    }

    @Test
    @Order(7)
    void systemdReplacesAnAgentThatHangsOrIsKilled() {
        List<String> agent = unit("MainPID");
        List<String> fed = unit("WatchdogTimestampMonotonic");
        node.await().until(() -> !unit("WatchdogTimestampMonotonic").equals(fed));
        assertThat(unit("MainPID")).isEqualTo(agent);

        // The successor is killed as soon as it appears, which spares the emulator one start of Java.
        for (String signal : List.of("STOP", "KILL")) {
            node.sh("""
                    pid=$(systemctl show cgwarden --value -p MainPID) && [ $pid != 0 ] && kill -%s $pid || exit
                    while [[ $(systemctl show cgwarden --value -p MainPID) == @($pid|0) ]]; do sleep 1; done
                    """.formatted(signal)).ok();
        }
        node.sh("until systemctl is-active cgwarden; do sleep 2; done").ok();

        assertThat(unit("NRestarts")).containsExactly("2");
        expectJobAsItWas();
        node.sh("rm " + DROP_IN).ok();
    }

    @Test
    @Order(8)
    void anUpgradeRestartsTheAgentAndKeepsTheJobAndTheEditedConfiguration() {
        List<String> before = unit("MainPID");
        // It blocks, because under emulation polling would use up its CPU time.
        Running waiting =
                jobs.execUntilReady("long", "mkfifo /run/upgraded; echo ready; read -r </run/upgraded; burn 20");

        node.sh("dpkg --force-confold -i " + Node.quote(Packages.laterDeb().toString()))
                .ok();

        assertThat(node.sh("dpkg-query -Wf '${Version}' cgwarden").text()).endsWith("+later");
        assertThat(unit("MainPID")).isNotEqualTo(before);
        assertThat(node.read(CONFIGURATION)).contains(EDIT);
        expectJobAsItWas();
        node.sh("echo >/run/upgraded").ok();
        assertThat(killLine(waiting.result())).contains("CPU time limit");
        jobs.end("long").expectEnded("cpu-time-limit");
    }

    @Test
    @Order(9)
    void removingKeepsConfigurationAndHistoryAndPurgingLeavesNothing() {
        node.sh("dpkg -r cgwarden").ok();

        awaitNothingLeft();
        assertThat(node.exists("/usr/lib/cgwarden")).isFalse();
        assertThat(node.read(CONFIGURATION)).contains(EDIT);
        node.sh("grep -rq cpu-time-limit /var/lib/cgwarden").ok();

        node.sh("dpkg -P cgwarden").ok();

        assertThat(node.sh(
                                "find /etc /usr/bin /usr/lib/systemd /var/lib /var/log /run/cgwarden* -xdev -name 'cgwarden*'"
                                        + " -not -name cgwarden-test")
                        .out())
                .isEmpty();
    }

    /** Runs a script as a container runtime would: in a scope, with its own cgroup namespace and no systemd in sight. */
    private static Result inContainer(String mode, String script) {
        String mounts = "umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && mount -o remount,bind," + mode
                + " /sys/fs/cgroup && mount -t tmpfs none /run && mount -t tmpfs -o mode=755 none /var/lib/cgwarden"
                + " || exit\n";
        return node.sh(
                "systemd-run --quiet --scope -p Delegate=yes unshare --cgroup --mount " + Jobs.bash(mounts + script));
    }

    private static void expectJobAsItWas() {
        jobs.report("long").expectRunning();
        assertThat(limitsInForce()).isEqualTo(limits);
    }

    private static String limitsInForce() {
        return node.sh("cd /sys/fs/cgroup$(cut -d: -f3- /proc/%d/cgroup) && pwd && cat memory.max cpuset.cpus.effective"
                        .formatted(sleeper))
                .text();
    }

    private static List<String> unit(String... properties) {
        return node.sh("systemctl show cgwarden --value -p " + String.join(",", properties))
                .lines();
    }

    private static void awaitNothingLeft() {
        node.await().untilAsserted(() -> assertThat(node.sh(LEFT_BEHIND).text()).isEmpty());
    }
}
