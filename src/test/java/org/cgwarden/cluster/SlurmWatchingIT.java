package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Watching on this machine's cgroups. */
@Tag("schedulers")
class SlurmWatchingIT extends Watching {
    @Override
    Slurm start() {
        return Slurm.start(PLUGINS + Slurm.realNode(), CONSTRAINTS);
    }

    @Override
    String printSettings() {
        return "cd /sys/fs/cgroup; for file in memory.{limit_in_bytes,memsw.limit_in_bytes,swappiness}"
                + " cpuset.{cpus,mems}; do cat */slurm*/uid_*/job_$SLURM_JOB_ID/$file; done";
    }

    @Test
    void theHierarchiesThatSlurmDoesNotUseAreCgwardens() {
        String id = cluster().submit("--mem 100", "cat /proc/self/cgroup");

        assertThat(cluster().output(id)).containsPattern("pids:.*/job\\." + id + "\\.");
    }
}
