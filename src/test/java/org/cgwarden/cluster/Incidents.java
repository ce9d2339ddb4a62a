package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.cgwarden.harness.Jobs.bash;

import java.util.List;
import java.util.stream.IntStream;
import org.cgwarden.harness.JobReport;
import org.junit.jupiter.api.Test;

/** Five ways in which schedulers have miscounted or mistreated jobs, each submitted to a real one. */
interface Incidents {
    Cluster cluster();

    @Test
    default void aSleepingJobOutlivesItsCpuLimit() {
        String id = cluster().submit(cluster().twoCpuSeconds(), "odd-sleepers 10");

        JobReport job = cluster().ended(id, "completed");
        assertThat(job.number("limits/cpu_seconds")).isEqualTo(2);
        assertThat(job.number("wall_seconds")).isGreaterThan(2);
        assertThat(cluster().hasFailed(id)).isFalse();
    }

    @Test
    default void eachArrayTaskHasItsOwnTrueCpuTimeAndPeak() {
        String work = "timed " + bash("burn 1.5 & burn 1.5 & hold 500 0.5 >/dev/null; wait");
        String array = cluster().submit(cluster().twoTasks() + " " + cluster().asking(2, 700), work);

        for (String id : List.of(array + "_1", array + "_2")) {
            JobReport job = cluster().ended(id, "completed");
            assertThat(job.cpuSeconds()).isCloseTo(firstNumber(id), withinPercentage(2));
            assertThat(job.number("cpu_efficiency")).isBetween(0.0, 1.0);
            assertThat(job.mebibytes("memory_peak_bytes")).isBetween(500.0, 560.0);
            assertThat(job.number("slots")).isEqualTo(2);
        }
    }

    @Test
    default void processesThatLeaveTheirSessionAreCountedLimitedAndEnded() {
        String stray = bash("burn 0.3; echo $$; exec sleep 3600 >/dev/null");
        String counted = cluster().submit("", "{ setsid %1$s & ( %1$s & ) & } | cat".formatted(stray));
        String limited = cluster().submit(cluster().asking(2, 100), "hold 70 0; (setsid hold 120 3600 &); sleep 3600");

        assertThat(cluster().ended(counted, "completed").cpuSeconds()).isGreaterThan(0.6);
        assertThat(cluster().output(counted).lines().limit(2).map(Long::valueOf))
                .hasSize(2)
                .noneMatch(cluster().jobs::isAlive);
        cluster().ended(limited, "memory-limit");
        assertThat(cluster().output(limited)).startsWith("70\n").contains("memory limit of 100 MiB");
    }

    @Test
    default void ofTwelveJobsAtOnceOnlyTheGuiltyOneDiesAndEachPaysForItself() {
        List<String> ids = IntStream.range(0, 12)
                .mapToObj(n -> n == 0 ? "hold 200 3600" : "hold %d 0 >/dev/null; burn 0.%d".formatted(4 * n, 10 + n))
                .map(work -> "timed " + bash("echo ready >&2; " + Cluster.gate("twelve") + "; " + work))
                .map(work -> cluster().submit(cluster().asking(1, 80), work))
                .toList();
        ids.forEach(id -> cluster().awaitOutput(id, "ready"));
        ids.forEach(id -> cluster().jobs.report(id).expectRunning());
        cluster().open("twelve");

        cluster().ended(ids.get(0), "memory-limit");
        for (int n = 1; n < 12; n++) {
            JobReport job = cluster().ended(ids.get(n), "completed");
            // The job's script and shell are its own too, though wait4 did not see them.
            assertThat(job.cpuSeconds() - firstNumber(ids.get(n))).isBetween(-0.01, 0.1);
            assertThat(job.mebibytes("memory_peak_bytes")).isBetween(4.0 * n, 4.0 * n + 8);
        }
    }

    @Test
    default void jobsKeepToTheirSlotsMemoryAndCpuTime() {
        String pipelines = "unset OMP_NUM_THREADS; for n in 1 2 3 4; do"
                + " (dd if=/dev/urandom bs=64k count=4 status=none | bzip2 >/dev/null; nproc) & done; wait";
        String one = cluster().submit(cluster().asking(1, 100), pipelines);
        String two = cluster().submit(cluster().asking(2, 100), pipelines);
        String steps = cluster().submit(cluster().asking(1, 350), "hold 100 0 10; sleep 3600");
        String chain = cluster().submit(cluster().twoCpuSeconds(), "for n in {1..100}; do burn 0.2; done");

        assertThat(cluster().output(one)).startsWith("1\n1\n1\n1\n");
        assertThat(cluster().output(two)).startsWith("2\n2\n2\n2\n");
        cluster().ended(steps, "memory-limit");
        assertThat(cluster().output(steps).lines())
                .startsWith("100", "200", "300")
                .doesNotContain("400");
        assertThat(cluster().ended(chain, "cpu-time-limit").cpuSeconds()).isBetween(2.0, 3.0);
    }

    private double firstNumber(String id) {
        return cluster()
                .output(id)
                .lines()
                .filter(line -> line.matches("[0-9.]+"))
                .mapToDouble(Double::parseDouble)
                .findFirst()
                .orElseThrow();
    }
}
