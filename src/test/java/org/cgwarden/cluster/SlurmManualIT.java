package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import org.cgwarden.harness.Manual;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A recent Slurm with the very lines of cgwarden-slurm(7), on which the manual's examples print what the manual shows. */
@Tag("schedulers")
class SlurmManualIT extends OnCluster<Slurm> {
    private static final String ADMINS = "cgwarden-slurm.7";
    private static final String OWNERS = "cgwarden-jobs.7";

    @Override
    Slurm start() {
        return Slurm.start(
                SlurmRelease.TRIXIE,
                Manual.example(ADMINS, "slurm.conf") + Slurm.PARTITIONS + Slurm.realNode(),
                Manual.example(ADMINS, "cgroup.conf"));
    }

    @Override
    void prepare() {
        cluster().startAgent(Manual.example(ADMINS, "hocon"));
        writeScript("grow.sh", "python3 grow.py\necho done");
        writeScript("threads.sh", "stress --quiet --cpu 8 --timeout 5");
        writeScript("small.sh", Node.WORKLOADS + "/hold 100 3");
        cluster().node.write(Node.SCRATCH + "/grow.py", """
                import time
                rows = []
                while True:
                    rows.append(b"x" * 20_000_000)
                    time.sleep(0.1)
                """);
    }

    /** The page counts its jobs from 1. */
    @Test
    @Order(1)
    void theOwnersExamplesPrintWhatThePageShows() {
        List<String> examples = Manual.examples(OWNERS, "console");
        assertThat(examples).hasSize(3).allSatisfy(this::expectShown);

        type("sbatch -J small --mem=2G --time=60 small.sh");
        type(Manual.example(OWNERS, "sh")).ok();

        assertThat(cluster()
                        .jobs
                        .awaitEnd(cluster().latest())
                        .expectEnded("completed")
                        .mebibytes("limits/memory_bytes"))
                .isBetween(200.0, 500.0);
    }

    @Test
    void theAdminsLinesPassTheCheckAndGiveTheFirstKill() {
        assertThat(cluster().node.sh("cgwarden check --json").ok().json().at("/configuration/warnings"))
                .isEmpty();
        expectShown(Manual.example(ADMINS, "console"));
    }

    @Test
    void theAdminsRuleLimitsThePartition() {
        assertThat(cluster()
                        .ended(cluster().submit("-p short", "true"), "completed")
                        .number("limits/cpu_seconds"))
                .isEqualTo(20 * 60);
    }

    private void writeScript(String name, String commands) {
        cluster().node.write(Node.SCRATCH + "/" + name, "#!/bin/sh\n" + commands + "\n");
    }

    private void expectShown(String example) {
        StringBuilder output = new StringBuilder();
        for (String command : Manual.typedIn(example)) {
            Result result = type(command);
            output.append(result.out()).append(result.err());
        }
        Manual.expectShown(example, output.toString());
    }

    /** Runs an owner's command, and waits until the job that it may have submitted is over. */
    @CanIgnoreReturnValue
    private Result type(String command) {
        Result result = cluster().asOwner(command);
        cluster().awaitGone(cluster().latest());
        return result;
    }
}
