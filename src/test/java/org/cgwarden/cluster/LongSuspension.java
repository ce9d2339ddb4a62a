package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.cgwarden.harness.JobReport;

/** A job that Slurm holds suspended for longer than its wall limit, while a class's other tests run. */
final class LongSuspension {
    private LongSuspension() {}

    /** Gives the job's id. */
    static String begin(Slurm slurm) {
        String limit = "maximum.wall-time = " + (slurm.node.slowness() == 1 ? "15s" : "45s");
        slurm.withSettings(
                limit,
                () -> slurm.submitUntilReady(
                        "-p brief --mem 50", "echo ready; " + Cluster.gate("resumed") + "; echo done"));
        String id = slurm.latest();
        slurm.scontrol("suspend " + id);
        return id;
    }

    static void expectCompletion(Slurm slurm, String id) {
        double limit = slurm.jobs.report(id).number("limits/wall_seconds");
        slurm.node
                .await()
                .atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> slurm.jobs.report(id).expectRunning().number("suspended_seconds") > limit + 2);
        assertThat(slurm.node.sh("cgwarden status").text()).containsPattern("(?m)^ *" + id + " .* suspended ");
        slurm.open("resumed");
        slurm.scontrol("resume " + id);

        JobReport job = slurm.ended(id, "completed");
        assertThat(slurm.output(id)).contains("done\n", "was suspended for");
        assertThat(slurm.field(id, "State")).isEqualTo("COMPLETED");
        assertThat(job.number("suspended_seconds")).isGreaterThan(limit).isLessThan(job.number("wall_seconds"));
        assertThat(job.number("wall_seconds") - job.number("suspended_seconds")).isLessThan(limit);
    }
}
