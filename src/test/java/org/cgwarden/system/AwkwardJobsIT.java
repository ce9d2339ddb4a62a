package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs that make themselves hard to end or to account for. */
@Tag("long")
class AwkwardJobsIT extends OnFreshNode {
    @BeforeEach
    void startDefaultAgent() {
        startAgent("");
    }

    @Test
    void aForkBombIsGoneAfterEnd() {
        jobs.start("bomb", "--pids 200 --memory 256M");
        Running bomb = node.background("cgwarden exec --job bomb -- fork-storm").awaitOutput("full");

        assertThat(endCompletely("bomb").number("refused_forks")).isPositive();

        bomb.result().expect(137);
        node.awaitSuccess("! pgrep -x fork-storm");
    }

    @Test
    void tenThousandThreadsAreGoneAfterEnd() {
        jobs.start("threads", "");
        Running threads =
                node.background("cgwarden exec --job threads -- threads 10000").awaitOutput("started 10000");

        endCompletely("threads");

        threads.result().expect(137);
    }

    @Test
    void processesThatIgnoreSignalsOrAreStoppedOrFrozenInNestedCgroupsAreGoneAfterEnd() {
        jobs.start("stubborn", "");
        List<Long> pids = jobs
                .exec("stubborn", bash("trap '' HUP INT QUIT TERM XCPU; for n in 1 2 3; do sleep 3600 & echo $!; done"))
                .lines()
                .stream()
                .map(Long::valueOf)
                .toList();
        node.sh("kill -STOP " + pids.get(1)).ok();
        nest("stubborn", pids.get(2));
        Path freezer = Path.of(jobs.cgroupFile("stubborn", "freezer.state", "cgroup.freeze"));
        node.sh("cd %s/a/b && { [ -e freezer.state ] && echo FROZEN >freezer.state || echo 1 >cgroup.freeze; }"
                        .formatted(freezer.getParent()))
                .ok();

        endCompletely("stubborn");

        assertThat(pids).noneMatch(jobs::isAlive);
    }

    @ParameterizedTest
    @CsvSource({"hold 64 0; exit 0, memory limit", "burn 20, CPU time limit"})
    void limitsHoldInNestedCgroups(String script, String limit) {
        jobs.start("nested", "--memory 32M --cpu-time 1s");
        Running nested = execOnTrigger("nested", script);
        nest("nested", node.sh("pgrep -x bash -P " + nested.pid()).number());

        trigger("nested");

        assertThat(killLine(nested.result())).contains(limit);
        endCompletely("nested");
    }

    @Test
    void aProcessThatCannotDieMakesItsJobStuckAndDelaysNoOther() {
        long undying = jobs.startSleeper("stuck", "");
        String held = jobs.cpusOf(undying);
        makeUnkillable(undying);

        assertThat(jobs.end("stuck").text("state")).isEqualTo("stuck");

        assertThat(jobs.listed("status")).map(job -> job.text("state")).containsExactly("stuck");
        assertThat(killLine(jobs.run("other", "--cpu-time 200ms", "burn 20"))).contains("CPU time limit");
        assertThat(jobs.report("other").text("cpus")).isNotEqualTo(held);
        assertThat(jobs.run("stuck", "", "echo ran").status())
                .as("its id can be used again")
                .isZero();

        makeKillable();
        jobs.awaitNoCgroups("stuck");
        node.await().untilAsserted(() -> assertThat(jobs.listed("status")).isEmpty());
        assertThat(agent.history("stuck")).hasSize(2);
    }

    @Test
    void aLimitOrCpusChangedFromOutsideLeaveAWarningInTheRecord() {
        for (String id : List.of("untouched", "memory", "cpus", "pids")) {
            jobs.startSleeper(id, "--memory 64M --pids 50");
        }
        node.sh("echo 32M >" + jobs.cgroupFile("memory", "memory.limit_in_bytes", "memory.max"))
                .ok();
        node.sh("echo " + jobs.cpusOf(1) + " >" + jobs.cgroupFile("cpus", "cpuset.cpus"))
                .ok();
        node.sh("echo max >" + jobs.cgroupFile("pids", "pids.max")).ok();

        assertThat(jobs.end("cpus").list("warnings")).anyMatch(warning -> warning.contains("CPU"));
        assertThat(jobs.end("memory").list("warnings")).anyMatch(warning -> warning.contains("memory"));
        assertThat(jobs.end("pids").list("warnings")).isNotEmpty();
        assertThat(jobs.end("untouched").list("warnings")).isEmpty();
    }

    @Test
    void aJobWhoseCgroupsWereRemovedIsLostAndNotOutOfMemory() {
        jobs.start("removed", "--memory 32M --cpu-time 1h");
        jobs.cgroups("removed")
                .forEach(cgroup ->
                        node.sh("find " + cgroup + " -depth -type d -delete").ok());

        Result late = jobs.exec("removed", "echo ran");

        assertThat(late.out()).isEmpty();
        assertThat(late.status()).isIn(125, 137);
        assertThat(jobs.end("removed").expectEnded("lost").isNull("cpu_seconds")
                        || jobs.report("removed").cpuSeconds() == 0)
                .isTrue();
    }

    @Test
    void aCpuCounterResetFromOutsideDoesNotPassForACleanRecord() {
        needsCgroupV1("resetting a CPU counter");
        jobs.startSleeper("reset", "--cpu-time 1h");
        jobs.exec("reset", "burn 0.3").ok();
        assertThat(jobs.report("reset").cpuSeconds()).isGreaterThan(0.3);

        node.sh("echo 0 >" + jobs.cgroupFile("reset", "cpuacct.usage")).ok();

        assertThat(jobs.end("reset").list("warnings")).isNotEmpty();
    }

    @Test
    void theRecordOfAJobThatEndedWellShowsWhatItLeftInDevShm() {
        jobs.run("litter", "--memory 64M", "dd if=/dev/zero of=/dev/shm/litter bs=1M count=20")
                .ok();

        assertThat(jobs.report("litter").expectEnded("completed").mebibytes("memory_shared_left_bytes"))
                .isBetween(19.0, 21.0);
        jobs.run("tidy", "--memory 64M", "true").ok();
        assertThat(jobs.report("tidy").number("memory_shared_left_bytes")).isZero();
    }

    /** A reading while a child cgroup writes can leave the kernel's figures for the parent stale for 2 s. */
    @Test
    void aFileThatAChildCgroupHasJustDeletedIsNotSaidToBeLeft() {
        String script = "job=/sys/fs/cgroup/memory$(grep :memory: /proc/self/cgroup | cut -d: -f3); mkdir $job/step;"
                + " echo $$ >$job/step/cgroup.procs; head -c 300M /dev/zero >/dev/shm/staged &"
                + " while [ -d /proc/$! ]; do cat $job/memory.stat >/dev/null; done; rm /dev/shm/staged";

        List<String> left = IntStream.range(0, 20)
                .mapToObj(run -> "run" + run)
                .map(id -> {
                    jobs.run(id, "--memory 400M", bash(script)).ok();
                    return jobs.report(id).text("memory_shared_left_bytes");
                })
                .toList();

        assertThat(left).isSubsetOf("0", "null").filteredOn("0"::equals).hasSizeGreaterThan(16);
    }

    /** A job that has slept for so long is sampled only every few seconds. */
    @Test
    void aBriefFileInDevShmIsSeenThoughAllJobsWereAsleep() {
        String script = "sleep 12; head -c 60M /dev/zero >/dev/shm/brief; sleep 0.5; rm /dev/shm/brief";

        jobs.run("wakes", "--memory 200M", bash(script)).ok();

        assertThat(jobs.report("wakes").mebibytes("memory_samples/fullest/shared_bytes"))
                .isGreaterThan(43);
    }

    @Test
    void sharedMemoryThatKeepsChangingCostsEachJobTenSamplesASecondAtMost() {
        String churn =
                "while :; do head -c 60M /dev/zero >/dev/shm/churn; sleep 0.05; : >/dev/shm/churn; sleep 0.05; done";
        jobs.startSleeper("neighbour", "");

        jobs.run("churns", "--wall-time 4s", bash(churn)).expect(137);

        JobReport neighbour = jobs.end("neighbour");
        assertThat(neighbour.number("memory_samples/count")).isBetween(5.0, 5 + 10 * neighbour.number("wall_seconds"));
        assertThat(neighbour.mebibytes("memory_needed_bytes")).isLessThan(10);
    }

    private JobReport endCompletely(String id) {
        jobs.end(id);
        jobs.awaitNoCgroups(id);
        return jobs.awaitEnd(id);
    }

    /** Moves a process two cgroups down from its job's, in every hierarchy, as a container runtime might. */
    private void nest(String id, long pid) {
        for (String cgroup : jobs.cgroups(id)) {
            node.sh(
                            "cd %s && { [ ! -e cgroup.clone_children ] || echo 1 >cgroup.clone_children; } && mkdir -p a/b && echo %d >a/b/cgroup.procs"
                                    .formatted(cgroup, pid))
                    .ok();
        }
    }
}
