package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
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
}
