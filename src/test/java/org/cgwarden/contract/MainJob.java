package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import org.cgwarden.harness.FakeSlurm;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** A short way through all that the agent asks of the kernel, for nodes that are too slow for the {@link Contract}. */
public interface MainJob extends OnNode {
    @Test
    default void aJobIsBoundCountedAndRecorded() {
        jobs().start("main", "--user ada --queue short");

        String cpus = node().as("ada", "cgwarden exec --job main -- " + bash("burn 0.3; env -u OMP_NUM_THREADS nproc"))
                .text();

        assertThat(cpus).isEqualTo("1");
        JobReport job = jobs().end("main").expectEnded("completed");
        assertThat(job.text("user")).isEqualTo("ada");
        assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(350);
        assertThat(job.cpuSeconds()).isBetween(0.3, 2.0);
        assertThat(agent().history("main")).containsExactly(job.json());
        jobs().awaitNoCgroups("main");
    }

    @Test
    default void aJobThatReachesItsMemoryLimitIsKilledWhole() {
        long sleeper = jobs().startSleeper("hog", "--memory 32M");

        assertThat(killLine(jobs().exec("hog", bash("hold 64 0; sleep 3600")))).contains("memory limit of 32 MiB");

        assertThat(jobs().end("hog").expectEnded("memory-limit").number("exit_status"))
                .isEqualTo(137);
        assertThat(jobs().isAlive(sleeper)).isFalse();
    }

    @Test
    default void aJobThatForksWithoutEndIsKilledAtItsCpuLimit() {
        assertThat(killLine(jobs().run("storm", "--pids 50 --cpu-time 1s", "fork-storm")))
                .contains("CPU time limit");

        assertThat(jobs().report("storm").expectEnded("cpu-time-limit").cpuSeconds())
                .isBetween(1.0, 1.0 + node().slowness());
        jobs().awaitNoCgroups("storm");
    }

    @Test
    default void aSleeperIsKilledAtItsWallLimit() {
        assertThat(killLine(jobs().run("late", "--wall-time 2s", "sleep 3600"))).contains("wall time limit");
    }

    @Test
    default void theDeathOfALauncherIsNoticed() {
        Running job = jobs().runUntilReady("bereft", "", "echo ready; exec sleep 3600");

        job.signal("KILL");

        jobs().awaitEnd("bereft").expectEnded("abandoned");
    }

    @Test
    default void theKernelNamesTheCaller() {
        jobs().start("private", "--user ada");

        node().as("bob", "cgwarden kill private").expect(125);
        node().as("ada", "cgwarden kill private").ok();

        jobs().end("private").expectEnded("killed");
    }

    @Test
    default void theSchedulerIsAsked() {
        try (FakeSlurm slurm = new FakeSlurm(node())) {
            withConfiguration(FakeSlurm.SETTING, () -> {
                node().sh(FakeSlurm.prolog("601", "ada")).ok();

                assertThat(slurm.queries()).contains("601");
                assertThat(jobs().report("601").mebibytes("limits/memory_bytes"))
                        .isEqualTo(64);
            });
        }
    }
}
