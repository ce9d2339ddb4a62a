package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.ArrayList;
import java.util.List;
import org.cgwarden.harness.JobReport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** Slurm keeps each job in cgroups of its own, and cgwarden adds to them without moving or changing anything. */
abstract class Watching extends OnSlurm {
    static final String PLUGINS = Slurm.THREE_LINES + Slurm.PARTITIONS + Slurm.CGROUPS;

    /**
     * Slurm allows three quarters of what a job asks for, so that the limit in force differs from the request. With more
     * than the request, on v2 it would throttle the job long before the limit.
     */
    static final String CONSTRAINTS = """
            ConstrainCores=yes
            ConstrainRAMSpace=yes
            ConstrainSwapSpace=yes
            AllowedRAMSpace=75
            AllowedSwapSpace=10
            """;

    private String suspended = "";

    @Override
    void prepare() {
        cluster().startAgent(Slurm.SHORT_RULE);
        suspended = LongSuspension.begin(cluster());
    }

    /** The oldest release keeps the four lines of cgwarden 0.2.0. */
    String plugins() {
        return release == SlurmRelease.BOOKWORM ? PLUGINS.replace(Slurm.THREE_LINES, Slurm.HOOKS) : PLUGINS;
    }

    /** A script that prints five settings of the cgroup in which Slurm keeps its job. */
    abstract String printSettings();

    /** The swap that Slurm leaves a job that asks for 200 MiB. */
    abstract int swapMebibytes();

    /** The node has few CPUs, so a job that a failed test left would hold up the next. */
    @AfterEach
    void cancelLeftovers() {
        cluster()
                .node
                .sh("squeue -h -p batch,short,crowd -o %i | xargs -r scancel --quiet")
                .ok();
    }

    @Test
    void noSettingOfSlurmsIsChanged() {
        List<String> alone = new ArrayList<>();
        cluster()
                .with(
                        Cluster.DISABLED,
                        () -> alone.addAll(cluster()
                                .srun("-c 2 --mem 200", printSettings())
                                .lines()));

        assertThat(cluster().srun("-c 2 --mem 200", printSettings()).lines())
                .hasSize(5)
                .isEqualTo(alone);
    }

    @Test
    void aJobStaysInSlurmsCgroupsWhereSlurmCountsAndCancelsIt() {
        String id = cluster().submitUntilReady("--mem 200", "cat /proc/self/cgroup; burn 1; echo ready; hold 60 3600");
        cluster().awaitOutput(id, "\n60\n");

        assertThat(cluster().node.read(cluster().outputFile(id))).containsPattern(inSlurmsCgroup(id));
        assertThat(cluster().node.sh("cgwarden status").text()).containsPattern(id + " .*running +enforce");
        JobReport running = cluster().jobs.report(id).expectRunning();
        assertThat(running.text("watched")).isEqualTo("true");
        assertThat(running.mebibytes("limits/memory_bytes")).isEqualTo(150);
        assertThat(running.mebibytes("limits/swap_bytes")).isEqualTo(swapMebibytes());
        assertThat(cluster()
                        .node
                        .sh("sstat -n -P --noconvert -o MaxRSS -j " + id + ".batch")
                        .number())
                .isGreaterThan(60 * JobReport.MIB);

        cluster().cancel(id);
        JobReport job = cluster().ended(id, "ended-by-scheduler");
        assertThat(cluster().field(id, "State")).isEqualTo("CANCELLED");
        assertThat(job.cpuSeconds()).isGreaterThan(1);
        assertThat(job.mebibytes("memory_peak_bytes")).isBetween(60.0, 150.0);
    }

    @Test
    void runningOutOfSlurmsMemoryEndsTheWholeJobAndSparesItsNeighbour() {
        String innocent = cluster().submitUntilReady("--mem 200", "hold 120 0; echo ready; " + Cluster.gate("spared"));
        String id = cluster().submit("--mem 200", "hold 200 3600; sleep 3600");

        cluster().ended(id, "memory-limit");
        assertThat(cluster().output(id)).contains("killed: memory limit of 150 MiB");
        assertThat(cluster().field(id, "State")).isEqualTo("OUT_OF_MEMORY");
        cluster().open("spared");
        assertThat(cluster().ended(innocent, "completed").mebibytes("memory_peak_bytes"))
                .isGreaterThan(120);
        assertThat(cluster().output(innocent)).contains("efficient");
    }

    @Test
    void theCpuLimitThatSlurmLacksCoversEveryStep() {
        String id = cluster().submit("--mem 200 " + cluster().twoCpuSeconds(), "srun burn 0.5; burn 30; sleep 3600");

        assertThat(cluster().ended(id, "cpu-time-limit").cpuSeconds())
                .isBetween(2.0, 2.0 + cluster().node.slowness());
        assertThat(cluster().output(id)).contains("killed: CPU time limit of 2 s");
        assertThat(cluster().hasFailed(id)).isTrue();
    }

    @Test
    void countersOutliveTheCgroupsThatSlurmRemovesBetweenSteps() {
        cluster()
                .asOwner("salloc --mem 200 " + bash("srun burn 0.5; srun hold 60 0; srun burn 0.5"))
                .ok();

        JobReport job = cluster().jobs.awaitEnd(cluster().latest()).expectEnded("completed");
        assertThat(job.cpuSeconds()).isBetween(1.0, 1.0 + cluster().node.slowness());
        assertThat(job.mebibytes("memory_peak_bytes")).isGreaterThan(60);
    }

    @Test
    void aStepsOwnLimitEndsOnlyThatStep() {
        String id = cluster()
                .submit("--mem 400", "srun --mem 50 hold 100 3600; echo first $?; srun hold 100 0; echo second $?");

        JobReport job = cluster().ended(id, "completed");
        assertThat(cluster().output(id))
                .containsPattern("first [1-9]")
                .contains("100\nsecond 0\n")
                .doesNotContain("killed:");
        assertThat(cluster().field(id, "State")).isEqualTo("COMPLETED");
        assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(300);
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void aSuspensionIsChargedNoWallTime() {
        LongSuspension.expectCompletion(cluster(), suspended);
    }

    String inSlurmsCgroup(String id) {
        return "(?m)^(0:|.*memory):.*/job_" + id + "/";
    }
}
