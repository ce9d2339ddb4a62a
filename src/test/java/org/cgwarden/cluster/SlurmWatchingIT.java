package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.ArrayList;
import java.util.List;
import org.cgwarden.harness.JobReport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Watching on this machine's cgroups. */
@Tag("schedulers")
class SlurmWatchingIT extends Watching {
    @Override
    Slurm start() {
        return Slurm.start(PLUGINS + Slurm.realNode(), CONSTRAINTS);
    }

    @Test
    void noSettingOfSlurmsIsChanged() {
        String settings = "cd /sys/fs/cgroup; for file in memory.{limit_in_bytes,memsw.limit_in_bytes,swappiness}"
                + " cpuset.{cpus,mems}; do cat */slurm*/uid_*/job_$SLURM_JOB_ID/$file; done";
        List<String> alone = new ArrayList<>();
        cluster()
                .with(
                        Cluster.DISABLED,
                        () -> alone.addAll(
                                cluster().srun("-c 2 --mem 100", settings).lines()));

        assertThat(cluster().srun("-c 2 --mem 100", settings).lines())
                .hasSize(5)
                .isEqualTo(alone);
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
}
