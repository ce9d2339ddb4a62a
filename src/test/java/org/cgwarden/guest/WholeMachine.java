package org.cgwarden.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import com.fasterxml.jackson.databind.JsonNode;
import org.cgwarden.contract.OnNode;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** What only a whole machine can show: systemd, swap, OOM immunity, a host's shortage and a CPU going offline. */
interface WholeMachine extends OnNode {
    /** "v1", "hybrid" or "v2". */
    String layout();

    /** A guest whose swap is off until a test needs it. */
    default Node boot() {
        Node node = Guest.boot("--cgroup", layout(), "--swap");
        node.sh("swapoff /dev/vdb").ok();
        return node;
    }

    @Test
    default void checkFindsEverythingWorkingBesideARunningAgentAndLeavesNothing() {
        String everything = "find /sys/fs/cgroup -type d -path '*cgwarden*' | sort";
        long sleeper = jobs().startSleeper("bystander", "");
        String before = node().sh(everything).text();

        JsonNode check = node().sh("cgwarden check --json").json();

        assertThat(check.path("cgroup_layout").asText()).isEqualTo(layout());
        assertThat(check.findValuesAsText("state")).as("%s", check).containsOnly("working");
        node().await()
                .untilAsserted(() -> assertThat(node().sh(everything).text()).isEqualTo(before));
        assertThat(jobs().isAlive(sleeper)).isTrue();
    }

    @Test
    default void aJobCannotSwapItsWayPastItsLimitUnlessGrantedSwap() {
        node().sh("swapon /dev/vdb").ok();
        try {
            assertThat(killLine(jobs().run("unswapped", "--memory 32M", "hold 48 0")))
                    .contains("memory limit");
            assertThat(jobs().run("swapped", "--memory 32M --swap 64M", "hold 48 0")
                            .text())
                    .isEqualTo("48");

            jobs().start("spilt", "--memory 32M --swap 64M");
            jobs().execUntilReady("spilt", "hold 60 3600 | sed -u s/60/ready/");
            assertThat(jobs().end("spilt").mebibytes("swap_peak_bytes")).isBetween(28.0, 62.0);
            assertThat(node().sh("cgwarden report spilt").text())
                    .contains("with swap")
                    .containsPattern("--memory (8|9|1[0-2])0M");
            assertThat(killLine(jobs().run("overswapped", "--memory 32M --swap 16M", "hold 80 0")))
                    .contains("memory limit");
        } finally {
            node().sh("swapoff /dev/vdb").ok();
        }
    }

    @Test
    default void hugePagesAreCountedAndBarAdviceToAskForLess() {
        node().sh("echo 12 >/proc/sys/vm/nr_hugepages").ok();
        try {
            jobs().start("huge", "--memory 512M");
            Running holder = jobs().execUntilReady("huge", "echo ready; HOLD_HUGE_PAGES=1 exec hold 20 3600");
            node().await()
                    .until(() -> jobs().report("huge")
                                    .json()
                                    .path("huge_pages_bytes")
                                    .asLong()
                            == 20 << 20);

            assertThat(node().sh("cgwarden end --job huge").text())
                    .contains("20 MiB of huge pages")
                    .doesNotContain("less memory");
            holder.result();
        } finally {
            node().sh("echo 0 >/proc/sys/vm/nr_hugepages").ok();
        }
    }

    @Test
    default void aJobInheritsNoImmunityToTheOomKiller() {
        Result result = node().sh("choom -n -1000 -- cgwarden run --memory 32M -- "
                + bash("cat /proc/self/oom_score_adj; hold 64 0"));

        assertThat(result.out()).isEqualTo("0\n");
        assertThat(killLine(result)).contains("memory limit");
    }

    @Test
    default void theVictimOfAHostsShortageIsNotBlamedAndTheAgentAndItsNeighbourSurvive() {
        long neighbour = jobs().startSleeper("spared", "--memory 32M");

        Result result = jobs().run("starved", "--memory 4G", bash("hold 100 0 40; sleep 3600"));

        assertThat(killLine(result)).doesNotContainPattern(ANY_LIMIT);
        jobs().report("starved").expectEnded("host-out-of-memory");
        jobs().report("spared").expectRunning();
        assertThat(jobs().isAlive(neighbour)).isTrue();
        assertThat(agent().process().isDone()).isFalse();
    }

    @Test
    default void reservedMemoryCapsAllJobsTogether() {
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
    default void aJobLeavesACpuThatGoesOfflineAndRegainsItOnceBack() {
        long narrow = jobs().startSleeper("displaced", "--cpus 1 --memory 32M");
        long wide = jobs().startSleeper("narrowed", "--slots 2");
        String online = "/sys/devices/system/cpu/cpu1/online";

        node().sh("echo 0 >" + online).ok();
        try {
            node().await().until(() -> jobs().report("displaced").text("cpus").equals("0"));
            // Cgroup v1 moves the processes of an emptied cpuset out of it.
            node().awaitSuccess("grep job.displaced /proc/" + narrow + "/cpuset");
        } finally {
            node().sh("echo 1 >" + online).ok();
        }

        node().await().untilAsserted(() -> {
            assertThat(jobs().cpusOf(wide)).isEqualTo("0-1");
            assertThat(jobs().cpusOf(narrow)).matches("[01]");
        });
        assertThat(killLine(jobs().exec("displaced", "hold 64 0"))).contains("memory limit");
    }

    @Test
    default void jobsLieInADelegatedScopeWhoseLimitsOutlastSystemdsReloadsAndTheAgent() {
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
