package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** On cgroup v1, Slurm uses the freezer alone to track processes, and the other hierarchies are cgwarden's. */
@Tag("schedulers")
class SlurmTrackingIT extends OnSlurm {
    @Override
    Slurm start() {
        return Slurm.start(release, Slurm.HOOKS + "ProctrackType=proctrack/cgroup", "");
    }

    @Override
    void prepare() {
        cluster().startAgent("");
    }

    @Test
    void cgwardenBindsAndLimitsAJobThatSlurmOnlyTracks() {
        String id = cluster()
                .submit("--mem 64", "unset OMP_NUM_THREADS; nproc; cat /proc/self/cgroup; hold 200 3600; sleep 3600");

        assertThat(cluster().ended(id, "memory-limit").mebibytes("limits/memory_bytes"))
                .isEqualTo(64);
        assertThat(cluster().output(id))
                .startsWith("1\n")
                .containsPattern("freezer:.*/job_" + id + "/")
                .containsPattern("memory:.*/job\\." + id + "\\.");
    }

    @Test
    void scancelStillReachesAProcessThatLeftItsSession() {
        String id = cluster().submitUntilReady("--mem 64", "(setsid sleep 3600 & echo $!); echo ready; sleep 3600");
        cluster().with(Cluster.DISABLED, () -> {
            cluster().cancel(id);
            long stray = Long.parseLong(cluster().output(id).lines().findFirst().orElseThrow());

            assertThat(cluster().jobs.isAlive(stray)).isFalse();
        });
    }
}
