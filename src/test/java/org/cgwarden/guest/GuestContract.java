package org.cgwarden.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import com.fasterxml.jackson.databind.JsonNode;
import org.cgwarden.contract.Contract;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The contract under systemd, and what only a whole machine can show: swap, OOM immunity and a host's shortage. */
@Tag(Guest.TAG)
abstract class GuestContract extends Contract {
    private final String layout;

    GuestContract(String layout) {
        this.layout = layout;
    }

    @Override
    protected Node startNode() {
        Node node = Guest.boot("--cgroup", layout, "--swap");
        node.sh("swapoff /dev/vdb").ok();
        return node;
    }

    @Test
    void checkFindsEverythingWorkingBesideARunningAgentAndLeavesNothing() {
        String everything = "find /sys/fs/cgroup -type d -path '*cgwarden*' | sort";
        long sleeper = jobs().startSleeper("bystander", "");
        String before = node().sh(everything).text();

        JsonNode check = node().sh("cgwarden check --json").json();

        assertThat(check.path("cgroup_layout").asText()).isEqualTo(layout);
        assertThat(check.findValuesAsText("state")).as("%s", check).containsOnly("working");
        node().await()
                .untilAsserted(() -> assertThat(node().sh(everything).text()).isEqualTo(before));
        assertThat(jobs().isAlive(sleeper)).isTrue();
    }

    @Test
    void aJobCannotSwapItsWayPastItsLimitUnlessGrantedSwap() {
        node().sh("swapon /dev/vdb").ok();
        try {
            assertThat(killLine(jobs().run("unswapped", "--memory 32M", "hold 48 0")))
                    .contains("memory limit");
            assertThat(jobs().run("swapped", "--memory 32M --swap 64M", "hold 48 0")
                            .text())
                    .isEqualTo("48");
            assertThat(killLine(jobs().run("overswapped", "--memory 32M --swap 16M", "hold 80 0")))
                    .contains("memory limit");
        } finally {
            node().sh("swapoff /dev/vdb").ok();
        }
    }

    @Test
    void aJobInheritsNoImmunityToTheOomKiller() {
        Result result = node().sh("choom -n -1000 -- cgwarden run --memory 32M -- "
                + bash("cat /proc/self/oom_score_adj; hold 64 0"));

        assertThat(result.out()).isEqualTo("0\n");
        assertThat(killLine(result)).contains("memory limit");
    }

    @Test
    void theVictimOfAHostsShortageIsNotBlamedAndTheAgentAndItsNeighbourSurvive() {
        long neighbour = jobs().startSleeper("spared", "--memory 32M");

        Result result = jobs().run("starved", "--memory 4G", bash("hold 3000 0; sleep 3600"));

        assertThat(killLine(result)).doesNotContainPattern("(memory|CPU time|wall time) limit");
        jobs().report("starved").expectEnded("host-out-of-memory");
        jobs().report("spared").expectRunning();
        assertThat(jobs().isAlive(neighbour)).isTrue();
        assertThat(agent().process().isDone()).isFalse();
    }

    @Test
    void reservedMemoryCapsAllJobsTogether() {
        long total = node().sh("awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo")
                .number();
        withConfiguration("memory.reserved = " + (total - 100) + "M", () -> {
            jobs().start("modest", "");
            jobs().execUntilReady("modest", "hold 30 3600 | sed -u s/30/ready/");
            assertThat(jobs().run("fits", "", "hold 50 0").text()).isEqualTo("50");

            assertThat(killLine(jobs().run("excessive", "", "hold 90 0"))).doesNotContain("memory limit");
            jobs().report("excessive").expectEnded("pool-out-of-memory");
            jobs().report("modest").expectRunning();
        });
    }

    @Test
    void jobsLieInADelegatedScopeWhoseLimitsOutlastSystemdsReloadsAndTheAgent() {
        long sleeper = jobs().startSleeper("kept", "--slots 1 --memory 32M --pids 50");
        jobs().start("empty", "--memory 32M");
        String state = "cat /proc/%d/cgroup %s %s; grep Cpus_allowed_list /proc/%1$d/status"
                .formatted(
                        sleeper,
                        jobs().cgroupFile("kept", "memory.limit_in_bytes", "memory.max"),
                        jobs().cgroupFile("kept", "pids.max"));
        String before = node().sh(state).text();
        String unit = node().sh("ps -o unit= -p " + sleeper).text();
        assertThat(unit).matches("cgwarden.*\\.scope");
        assertThat(node().sh("systemctl show --value -p Delegate " + unit).text())
                .isEqualTo("yes");

        agent().kill();
        // The sleeper that holds the scope open dies too; the next agent must bring another.
        node().sh("kill $(find /sys/fs/cgroup -path '*/" + unit + "/keeper/cgroup.procs' | xargs sort -u)"
                        + " && systemctl daemon-reload && systemctl daemon-reexec")
                .ok();
        agent().start();

        assertThat(node().sh(state).text()).isEqualTo(before);
        assertThat(killLine(jobs().exec("kept", "hold 64 0"))).contains("memory limit");
        jobs().end("kept").expectEnded("memory-limit");
        jobs().awaitNoCgroups("kept");
        assertThat(node().sh("systemctl is-active " + unit).text()).isEqualTo("active");
        assertThat(killLine(jobs().exec("empty", "hold 64 0"))).contains("memory limit");
    }
}
