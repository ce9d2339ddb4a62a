package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Slurm chooses the CPUs, with task/affinity and no cgroups of its own. */
@Tag("schedulers")
class SlurmBindingIT extends OnSlurm {
    private static final String WHERE = "sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status";

    @Override
    Slurm start() {
        return Slurm.start(release, Slurm.HOOKS + Slurm.realNode() + "TaskPlugin=task/affinity", "");
    }

    @Override
    void prepare() {
        cluster().startAgent("cores.source = scheduler");
    }

    @ParameterizedTest
    @ValueSource(strings = {"-n 1", "-c 2", "-n 2 --cpu-bind=threads", "--exclusive -n 2 --cpu-bind=map_cpu:1,0"})
    void tasksRunWhereSlurmAloneWouldPutThem(String options) {
        List<String> alone = new ArrayList<>();
        cluster()
                .with(
                        Cluster.DISABLED,
                        () -> alone.addAll(
                                cluster().srun("-l " + options, WHERE).lines()));

        assertThat(cluster().srun("-l " + options, WHERE).lines()).containsExactlyInAnyOrderElementsOf(alone);
        cluster().jobs.awaitEnd(cluster().latest()).expectEnded("completed");
    }

    @Test
    void aJobCannotLeaveSlurmsCpus() {
        String id = cluster().submit("-n 1", WHERE + "; taskset -pc 0-1023 $$ >/dev/null; " + WHERE);

        String cpus = cluster().ended(id, "completed").text("cpus");
        assertThat(cluster().output(id).lines()).startsWith(cpus, cpus);
    }

    @Test
    void aStepIsBoundWithinItsJob() {
        String id =
                cluster().submit("--exclusive -n 2 --mem 100", "srun -l --cpu-bind=map_cpu:1,0 " + WHERE + " | sort");

        assertThat(cluster().output(id)).startsWith("0: 1\n1: 0\n");
    }
}
