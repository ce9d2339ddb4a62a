package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Skips;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The benchmark still runs. Its figures are judged by whoever reads them, not here. */
@NeedsSandbox
@Tag("schedulers")
class BenchmarkIT {
    @Test
    void everyRowIsMeasuredBesideItsPeers() {
        Skips.unless(Files.exists(Path.of("/sys/fs/cgroup/freezer")), "BenchmarkIT", "it needs cgroup v1");
        String benchmark = Project.RESOURCES.resolve("benchmark/run").toString();

        List<String> lines = Project.run(benchmark, "--rounds", "1", "--jobs", "10", "--idle", "1", "--records", "10")
                .lines();

        assertThat(lines.stream().filter(line -> line.endsWith(" ratio"))).hasSize(41);
        for (String peer : List.of(
                "cgwarden", "C prototype", "floor", "libcgroup", "srun", "qrsh", "Slurm", "Grid Engine", "jq")) {
            assertThat(lines).as(peer).anyMatch(line -> line.matches("  " + peer + ".* [0-9]+\\.[0-9]{3}"));
        }
    }
}
