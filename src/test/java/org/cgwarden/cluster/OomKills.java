package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;

/** Jobs that outgrow Slurm's cgroups, several at a time. A kill of cgwarden's ahead of the kernel's would hide the cause. */
final class OomKills {
    private OomKills() {}

    static void expectSlurmToTell(Slurm slurm, int count) {
        String array =
                slurm.submit("-p crowd --mem 100 -o out.%A_%a --array 1-" + count, "hold 150 3600 | cat; sleep 3600");
        slurm.node
                .await()
                .atMost(Duration.ofSeconds(60 + 3L * count * slurm.node.slowness()))
                .pollInterval(Duration.ofSeconds(1))
                .untilAsserted(
                        () -> assertThat(slurm.node.sh("squeue -h -j " + array).text())
                                .isEmpty());

        assertThat(slurm.node.sh("squeue -h -r -t all -o %T -j " + array).lines())
                .hasSize(count)
                .containsOnly("OUT_OF_MEMORY");
        List<String> reasons = slurm.jobs.listed("history").stream()
                .filter(job -> job.text("job").startsWith(array + "_"))
                .map(job -> job.text("reason"))
                .toList();
        assertThat(reasons).hasSize(count).containsOnly("memory-limit");
        assertThat(slurm.node
                        .sh("grep -l 'killed: memory limit' " + slurm.outputFile(array + "_*"))
                        .lines())
                .hasSize(count);
    }
}
