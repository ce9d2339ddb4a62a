package org.cgwarden.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.List;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.model.CpuSet;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two sockets of two cores of two threads. CPUs 0-3 are NUMA node 0, and 2n and 2n + 1 are siblings. */
@Tag(Guest.TAG)
class TopologyIT {
    private static Node node;
    private static Jobs jobs;

    @BeforeAll
    static void boot() {
        node = Guest.boot("--cpus", "2x2x2");
        jobs = new Jobs(node, node.startAgent(""));
        assertThat(node.sh("cd /sys/devices/system; cat cpu/cpu2/topology/thread_siblings_list node/node1/cpulist")
                        .lines())
                .containsExactly("2-3", "4-7");
    }

    @AfterEach
    void endJobs() {
        jobs.endAll();
        reload("");
    }

    @AfterAll
    static void halt() {
        if (node != null) {
            node.close();
        }
    }

    @Test
    void jobsGetAsManyCpusAsSlotsOnAsFewCoresAndNodesAsCanBe() {
        CpuSet three = cpusOfNew("three", 3);
        CpuSet two = cpusOfNew("two", 2);
        CpuSet more = cpusOfNew("more", 2);

        assertThat(List.of(three, two, more)).map(CpuSet::size).containsExactly(3, 2, 2);
        assertThat(List.of(three, two, more)).map(cpus -> groups(cpus, 2)).containsExactly(2L, 1L, 1L);
        assertThat(groups(three, 4)).isEqualTo(1);
        assertThat(three.union(two).union(more).size()).isEqualTo(7);
    }

    @Test
    void aSlotCanBeAWholeCore() {
        reload("cores.slot = core");

        assertThat(cpusOfNew("one", 1).toString()).isIn("0-1", "2-3", "4-5", "6-7");
        assertThat(cpusOfNew("pair", 2).toString()).isIn("0-3", "4-7");
    }

    @Test
    void memoryComesFromEveryNodeUnlessBound() {
        String show = bash("sed -n 's/^\\(Cpus\\|Mems\\)_allowed_list:.//p' /proc/self/status");
        assertThat(jobs.run("free", "--slots 4", show).lines()).endsWith("0-1");

        reload("memory.bind-nodes = true");

        assertThat(jobs.run("bound", "--slots 4", show).lines()).isIn(List.of("0-3", "0"), List.of("4-7", "1"));
    }

    @Test
    void aCpuThatGoesOfflineIsReplacedAndServesAgainOnceBack() {
        // The kernel gives a cpuset that has lost all its CPUs every CPU of its parent.
        jobs.start("boot-cpu", "--cpus 0");
        long sleeper = jobs.startSleeper("moved", "--slots 1");
        String lost = jobs.cpusOf(sleeper);
        String online = "/sys/devices/system/cpu/cpu" + lost + "/online";

        node.sh("echo 0 >" + online).ok();
        try {
            node.await()
                    .untilAsserted(() -> assertThat(jobs.cpusOf(sleeper))
                            .matches("[1-7]")
                            .isNotEqualTo(lost)
                            .isEqualTo(jobs.report("moved").expectRunning().text("cpus")));
        } finally {
            node.sh("echo 1 >" + online).ok();
        }

        jobs.endAll();
        node.await()
                .untilAsserted(() -> assertThat(jobs.run("all", "--slots 8", "printenv CGWARDEN_CPUS")
                                .text())
                        .isEqualTo("0-7"));
    }

    @Test
    void nprocOpenMpAndAJvmSizeThemselvesToTheJob() {
        String openMp = "python3 -c 'import ctypes; print(ctypes.CDLL(\"libgomp.so.1\").omp_get_max_threads())'";
        String script = "nproc; %1$s; unset OMP_NUM_THREADS; nproc; %1$s; java -XX:+UseG1GC -Xlog:gc+init -version";

        List<String> lines = jobs.run("sized", "--slots 3 --memory 512M", bash(script.formatted(openMp)))
                .lines();

        assertThat(lines).startsWith("3", "3", "3", "3");
        assertThat(String.join("\n", lines)).contains("CPUs: 8 total, 3 available", "Heap Max Capacity: 128M");
    }

    @Test
    void theVariablesThatCountThreadsCanBeChosen() {
        reload("environment.thread-variables = [GOMAXPROCS]");

        assertThat(jobs.run("chosen", "--slots 3", bash("echo $GOMAXPROCS ${OMP_NUM_THREADS-unset}"))
                        .text())
                .isEqualTo("3 unset");
    }

    private static CpuSet cpusOfNew(String id, int slots) {
        return CpuSet.parse(jobs.cpusOf(jobs.startSleeper(id, "--slots " + slots)));
    }

    private static long groups(CpuSet cpus, int size) {
        return cpus.stream().map(cpu -> cpu / size).distinct().count();
    }

    private static void reload(String configuration) {
        jobs.agent().configure(configuration);
        node.sh("cgwarden reload").ok();
    }
}
