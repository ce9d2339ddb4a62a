package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.harness.FakeSlurm;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.cgwarden.harness.Skips;
import org.cgwarden.harness.Tracer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A fault of the disk, the kernel or the scheduler stays where it is. */
@Tag("long")
class ContainedFaultsIT extends OnFreshNode {
    private static final String STATE = "/var/lib/cgwarden";
    private static final String HISTORY = STATE + "/history.jsonl";

    @Test
    void afterARebootTheHistoryIsReadOnceAtMostAndOnlyWhenTheAgentListens() {
        startAgent("");
        long anyStart = bytesRead();
        jobs.run("old", "", "true").ok();
        node.awaitSuccess("test -s " + HISTORY);
        node.sh("for n in {1..16}; do cgwarden start --job before$n || exit; done")
                .ok();
        agent.kill();
        long history = growHistory();
        node.sh("find /sys/fs/cgroup -depth -type d -path '*/job.before*' -delete")
                .ok();
        node.sh("cd /proc/sys/kernel/random && cat uuid >/run/boot_id && mount --bind /run/boot_id boot_id")
                .ok();

        int pid = agent.launch("strace -D -f -o /run/trace -e trace=listen -e inject=listen:delay_enter=600s")
                .pid();
        node.awaitSuccess("grep -q 'listen(' /run/trace");
        long beforeListening = bytesRead() - anyStart;
        node.sh("kill -KILL $(awk '/^TracerPid/ && $2 { print $2 }' /proc/" + pid + "/status)")
                .ok();
        node.awaitSuccess("test $(grep -c '\"reason\":\"lost\"' " + HISTORY + ") = 16");

        assertThat((double) (bytesRead() - anyStart) / history).as("passes").isLessThan(1.5);
        assertThat((double) beforeListening / history)
                .as("passes before it listens")
                .isLessThan(0.5);
    }

    @Test
    void anAgentStartsAndEnforcesThoughItsHistoryIsALink() {
        startAgent("");
        jobs.start("survivor", "--cpu-time 100ms");
        node.write("/run/precious", "precious\n");
        node.sh("ln -sf /run/precious " + HISTORY).ok();
        jobs.run("unrecorded", "", "true").ok();
        jobs.awaitNoCgroups("unrecorded");

        agent.kill();
        agent.start();

        assertThat(killLine(jobs.exec("survivor", "burn 20"))).contains("CPU time limit");
        assertThat(killLine(jobs.run("later", "--memory 32M", "hold 64 0"))).contains("memory limit");
        assertThat(node.read("/run/precious")).isEqualTo("precious\n");
        assertThat(node.sh("readlink " + STATE + "/untrusted-*").text()).isEqualTo("/run/precious");
        awaitHistory(List.of("unrecorded", "survivor", "later"));
    }

    @Test
    void aStateDirectoryThatHangsHoldsUpNoReleaseKillEndOrStart() {
        Skips.unless(node.exists("/dev/fuse"), "ContainedFaultsIT: a directory that hangs", "it needs /dev/fuse");
        startAgent("");
        long released = jobs.startSleeper("released", "");
        long killed = jobs.startSleeper("killed", "");
        long ended = jobs.startSleeper("ended", "");
        // Like a dead file server, this file system answers no call until its holder is gone.
        Running hang = node.background(
                        "exec 3<>/dev/fuse && mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0" + " hung "
                                + STATE + " && echo ready && exec sleep 3600")
                .awaitOutput("ready");
        List<Running> starts = IntStream.range(0, 40)
                .mapToObj(n -> node.background("cgwarden start --job waits" + n))
                .toList();
        node.awaitSuccess("test $(find /sys/fs/cgroup -name 'job.waits*' -printf '%f\\n' | sort -u | wc -l) -ge 16");

        List<Result> brakes = Stream.of("release released", "kill killed", "end --job ended")
                .map(command -> node.background("timeout 30 cgwarden " + command))
                .toList()
                .stream()
                .map(Running::result)
                .toList();

        assertThat(brakes).allSatisfy(Result::ok);
        assertThat(node.read("/proc/" + released + "/cgroup")).doesNotContain("job.released");
        assertThat(List.of(killed, ended)).noneMatch(jobs::isAlive);
        starts.forEach(start -> start.result().ok());
        hang.signal("KILL");
        node.sh("umount --no-canonicalize --lazy " + STATE).ok();
        awaitHistory(List.of("released", "killed", "ended"));
        assertThat(jobs.listed("status")).hasSize(starts.size());
    }

    @Test
    void aSilentControllerIsAskedAboutEachEmptyJobOnlyOnce() {
        node.addUsers("ada");
        FakeSlurm slurm = new FakeSlurm(node);
        startAgent(FakeSlurm.SETTING);
        node.sh("for n in {1..30}; do " + FakeSlurm.prolog("$n", "ada") + " || exit; done")
                .ok();
        agent.kill();
        slurm.fallSilent();

        startAgent(FakeSlurm.SETTING + "agent.abandon-after = 200ms, schedulers.timeout = 10m");
        node.await().until(() -> !slurm.queries().isEmpty());
        node.sh("sleep 2").ok();
        slurm.returnWithoutJobs();

        // One answer ends a job, so a second query can only have been waiting in line.
        node.await()
                .untilAsserted(() -> assertThat(jobs.listed("history"))
                        .map(job -> job.text("reason"))
                        .hasSize(30)
                        .containsOnly("abandoned"));
        node.sh("sleep 0.5").ok();
        assertThat(slurm.queries()).doesNotHaveDuplicates();
    }

    @Test
    void recordsThatWaitForAReadOnlyDiskAreListed() {
        List<String> ids = IntStream.rangeClosed(0, 26).mapToObj(n -> "job" + n).toList();
        startAgent("");
        jobs.run("job0", "", "true").ok();
        node.awaitSuccess("test -s " + HISTORY);
        node.sh("mount --bind -o ro %1$s %1$s".formatted(STATE)).ok();

        node.sh("for n in {1..26}; do cgwarden run --job job$n -- true || exit; done")
                .ok();

        assertThat(jobs.listed("history")).map(job -> job.text("job")).containsExactlyInAnyOrderElementsOf(ids);
        node.sh("umount --lazy " + STATE).ok();
        awaitHistory(ids);
        assertThat(jobs.listed("history")).hasSameSizeAs(ids);
    }

    @ParameterizedTest
    @CsvSource({"release garbled, true", "release --all, true", "end --job garbled, false"})
    void aJobWhoseStateIsDamagedCanBeReleasedOrEndedAndHasARecord(String command, boolean releases) {
        startAgent("");
        long sleeper = jobs.startSleeper("garbled", "--memory 32M");
        agent.kill();
        node.sh("truncate -s 40 " + STATE + "/jobs/*.json").ok();
        agent.start();

        assertThat(node.sh("cgwarden " + command).text()).contains("garbled");

        jobs.awaitNoCgroups("garbled");
        assertThat(jobs.isAlive(sleeper)).isEqualTo(releases);
        assertThat(jobs.end("garbled").text("reason").equals("released")).isEqualTo(releases);
        agent.stop();
        agent.start();
        assertThat(agent.history("garbled")).hasSize(1);
        assertThat(jobs.listed("status")).isEmpty();
    }

    @Test
    void aKernelThatHasNoCgroupLeftIsNotTakenForAFullDisk() {
        startAgent("");
        jobs.start("earlier", "");

        try (Tracer full = new Tracer(node, agent, "-e trace=/^mkdir -e inject=/^mkdir:error=ENOSPC")) {
            assertThat(refusal(node.sh("cgwarden start --job refused"))).contains("no cgroup left");
            node.sh("cgwarden start --hook --job refused").expect(69);
            assertThat(full.calls()).contains("job.refused");
        }

        assertThat(jobs.run("refused", "", "echo ran").text()).isEqualTo("ran");
    }

    private long bytesRead() {
        return node.sh("sed -n 's/^rchar: //p' /proc/" + agent.process().pid() + "/io")
                .number();
    }

    /** Fills the older files with copies of the one record, each with a key of its own, and gives their size. */
    private long growHistory() {
        return node.sh("python3 - " + HISTORY, """
                        import json, sys
                        line = open(sys.argv[1]).readline()
                        key, size = json.loads(line)["key"], 0
                        for age in (1, 2):
                            with open(f"{sys.argv[1]}.{age}", "w") as file:
                                for n in range((15 << 20) // len(line)):
                                    size += file.write(line.replace(key, f"{age:08x}{n:08x}"))
                        print(size)
                        """).number();
    }

    /** Waits until the file itself holds one record of each job, and no other. */
    private void awaitHistory(List<String> ids) {
        node.await()
                .untilAsserted(() -> assertThat(node.sh("grep -oP '\"job\":\"\\K[^\"]*' " + HISTORY)
                                .lines())
                        .containsExactlyInAnyOrderElementsOf(ids));
    }
}
