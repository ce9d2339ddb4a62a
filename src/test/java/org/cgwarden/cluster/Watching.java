package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.ArrayList;
import java.util.List;
import org.cgwarden.harness.JobReport;
import org.junit.jupiter.api.Test;

/** Slurm keeps each job in cgroups of its own, and cgwarden adds to them without moving or changing anything. */
abstract class Watching extends OnCluster<Slurm> {
    static final String PLUGINS = Slurm.HOOKS + Slurm.PARTITIONS + """
            ProctrackType=proctrack/cgroup
            TaskPlugin=task/cgroup,task/affinity
            JobAcctGatherType=jobacct_gather/cgroup
            """;

    /** Slurm allows half as much again as a job asks for, so that the limit in force differs from the request. */
    static final String CONSTRAINTS = """
            ConstrainCores=yes
            ConstrainRAMSpace=yes
            ConstrainSwapSpace=yes
            AllowedRAMSpace=150
            AllowedSwapSpace=10
            """;

    @Override
    void prepare() {
        cluster().startAgent(Slurm.SHORT_RULE);
    }

    /** A script that prints five settings of the cgroup in which Slurm keeps its job. */
    abstract String printSettings();

    @Test
    void noSettingOfSlurmsIsChanged() {
        List<String> alone = new ArrayList<>();
        cluster()
                .with(
                        Cluster.DISABLED,
                        () -> alone.addAll(cluster()
                                .srun("-c 2 --mem 100", printSettings())
                                .lines()));

        assertThat(cluster().srun("-c 2 --mem 100", printSettings()).lines())
                .hasSize(5)
                .isEqualTo(alone);
    }

    @Test
    void aJobStaysInSlurmsCgroupsWhereSlurmCountsAndCancelsIt() {
        String id = cluster().submitUntilReady("--mem 100", "cat /proc/self/cgroup; burn 1; echo ready; hold 60 3600");
        cluster().awaitOutput(id, "\n60\n");

        assertThat(cluster().node.read(cluster().outputFile(id))).containsPattern(inSlurmsCgroup(id));
        assertThat(cluster().node.sh("cgwarden status").text()).containsPattern(id + " .*watch");
        JobReport running = cluster().jobs.report(id).expectRunning();
        assertThat(running.text("watched")).isEqualTo("true");
        assertThat(running.mebibytes("limits/memory_bytes")).isEqualTo(150);
        assertThat(running.mebibytes("limits/swap_bytes")).isEqualTo(10);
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
        String innocent = cluster().submitUntilReady("--mem 100", "hold 120 0; echo ready; " + Cluster.gate("spared"));
        String id = cluster().submit("--mem 100", "hold 200 3600; sleep 3600");

        cluster().ended(id, "memory-limit");
        assertThat(cluster().output(id)).contains("killed: memory limit of 150 MiB");
        assertThat(cluster().hasFailed(id)).isTrue();
        cluster().open("spared");
        assertThat(cluster().ended(innocent, "completed").mebibytes("memory_peak_bytes"))
                .isGreaterThan(120);
        assertThat(cluster().output(innocent)).contains("efficient");
    }

    @Test
    void theCpuLimitThatSlurmLacksCoversEveryStep() {
        String id = cluster().submit("--mem 100 " + cluster().twoCpuSeconds(), "srun burn 0.5; burn 30; sleep 3600");

        assertThat(cluster().ended(id, "cpu-time-limit").cpuSeconds())
                .isBetween(2.0, 2.0 + cluster().node.slowness());
        assertThat(cluster().output(id)).contains("killed: CPU time limit of 2 s");
        assertThat(cluster().hasFailed(id)).isTrue();
    }

    @Test
    void runningOutOfMemoryInAStepEndsTheWholeJob() {
        String id = cluster().submit("--mem 100", "srun hold 200 3600; sleep 3600");

        cluster().ended(id, "memory-limit");
        assertThat(cluster().output(id)).contains("killed: memory limit of 150 MiB");
    }

    @Test
    void countersOutliveTheCgroupsThatSlurmRemovesBetweenSteps() {
        cluster()
                .asOwner("salloc --mem 100 " + bash("srun burn 0.5; srun hold 60 0; srun burn 0.5"))
                .ok();

        JobReport job = cluster().jobs.awaitEnd(cluster().latest()).expectEnded("completed");
        assertThat(job.cpuSeconds()).isBetween(1.0, 2.0);
        assertThat(job.mebibytes("memory_peak_bytes")).isGreaterThan(60);
    }

    @Test
    void anAuditedJobIsFlaggedAndAReleasedOneRunsOnInSlurmsCgroups() {
        String script = "echo ready; " + Cluster.gate("lifted") + "; burn 2.2; cat /proc/self/cgroup";
        String released = cluster().submitUntilReady("--mem 100 " + cluster().twoCpuSeconds(), script);
        cluster().node.sh("cgwarden release " + released).ok();
        cluster().reload(Slurm.SHORT_RULE + "mode = audit");
        String audited;
        try {
            audited =
                    cluster().submitUntilReady("--mem 100 " + cluster().twoCpuSeconds(), script + "; hold 200 0; true");
        } finally {
            cluster().reload(Slurm.SHORT_RULE);
            cluster().open("lifted");
        }

        cluster().ended(released, "released");
        assertThat(cluster().output(released)).containsPattern(inSlurmsCgroup(released));
        assertThat(cluster().ended(audited, "completed").list("exceeded"))
                .containsExactlyInAnyOrder("cpu-time-limit", "memory-limit");
        assertThat(cluster().output(audited)).contains("passed its memory limit of 150 MiB");
        assertThat(cluster().hasFailed(released)).isFalse();
    }

    @Test
    void theNextAgentWatchesOn() {
        String id = cluster()
                .submitUntilReady("--mem 100", "echo ready; " + Cluster.gate("next") + "; hold 200 3600; sleep 3600");
        cluster().agent.stop();
        cluster().agent.start();
        assertThat(cluster().jobs.report(id).expectRunning().text("watched")).isEqualTo("true");
        cluster().open("next");

        cluster().ended(id, "memory-limit");
    }

    private static String inSlurmsCgroup(String id) {
        return "(?m)^(0:|.*memory):.*/job_" + id + "/";
    }
}
