package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.cgwarden.harness.Jobs.bash;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With no TaskProlog, on a recent Slurm that runs its Prolog in the job, and every task in a container. */
@Tag("schedulers")
class SlurmThreeLinesIT extends OnCluster<Slurm> {
    @Override
    Slurm start() {
        return Slurm.start(
                SlurmRelease.TRIXIE,
                Map.of(
                        "SLURM_EXTRA",
                        Slurm.IN_JOB + Watching.PLUGINS + Slurm.realNode(),
                        "SLURM_CGROUP_EXTRA",
                        "ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes",
                        "PLUGSTACK_CONF",
                        Slurm.CONTAINERS));
    }

    @Override
    void prepare() {
        cluster().startAgent(Slurm.SHORT_RULE);
    }

    @Test
    void aStepInAContainerRunsAndIsCountedAndGetsNoVariable() {
        Result step = cluster()
                .srun("--mem 100", "ls " + Node.TREE + "; env | grep -E '^(CGWARDEN|OMP)_'; burn 0.3; hold 40 0");

        assertThat(step.text()).isEqualTo("40");
        JobReport job = cluster().jobs.awaitEnd(cluster().latest()).expectEnded("completed");
        assertThat(job.cpuSeconds()).isBetween(0.3, 1.3);
        assertThat(job.mebibytes("memory_peak_bytes")).isBetween(40.0, 60.0);
    }

    @Test
    void ofThirtyTwoTasksInLittleMemoryOnlyTheLastAsksTheAgent() {
        String launcher = Node.TREE + "/bin/cgwarden";
        String calls = Node.SCRATCH + "/calls";
        cluster()
                .node
                .sh("install -m 666 /dev/null " + calls + " && mv " + launcher + " " + launcher + ".real")
                .ok();
        try {
            cluster().node.write(launcher, "#!/bin/sh\necho $1 >>" + calls + "\nexec " + launcher + ".real \"$@\"\n");
            cluster().asOwner("srun --overcommit -n 32 --mem 48M true").ok();
            cluster().jobs.awaitEnd(cluster().latest());
        } finally {
            cluster().node.sh("mv " + launcher + ".real " + launcher).ok();
        }

        assertThat(cluster().node.read(calls).lines().filter("summary"::equals)).hasSize(1);
        assertThat(cluster()
                        .jobs
                        .awaitEnd(cluster().latest())
                        .expectEnded("completed")
                        .list("warnings"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"exit 3, completed, 3", "ulimit -c 0; kill -SEGV $$, signalled, 139", "true, completed, 0"})
    void theRecordHasTheStatusThatTheEpilogIsNotTold(String script, String reason, int status) {
        assertThat(cluster()
                        .ended(cluster().submit("--mem 100", script), reason)
                        .number("exit_status"))
                .isEqualTo(status);
        cluster().srun("--mem 100", script);
        assertThat(cluster()
                        .jobs
                        .awaitEnd(cluster().latest())
                        .expectEnded(reason)
                        .number("exit_status"))
                .isEqualTo(status);
    }

    /** Slurm does this by itself now and then. See {@link Slurm#IN_JOB}. */
    @Test
    void aJobWhoseEpilogRunsAsItsOwnerStillGetsItsWholeRecord() {
        String epilog = Cluster.CONF + "/slurm/epilog";
        String asOwner = "#!/bin/sh\nexec /usr/bin/setpriv --reuid " + Cluster.OWNER + " " + epilog + ".real\n";
        cluster().node.sh("mv " + epilog + " " + epilog + ".real").ok();
        try {
            cluster().node.write(epilog, asOwner);
            cluster().withSettings("agent.abandon-after = 2s", () -> {
                String id = cluster().submit("--mem 100", "burn 0.3; hold 40 0; exit 3");
                cluster().awaitGone(id);

                JobReport job = cluster().jobs.awaitEnd(id).expectEnded("completed");

                assertThat(job.number("exit_status")).isEqualTo(3);
                assertThat(job.cpuSeconds()).isBetween(0.3, 1.3);
                assertThat(job.mebibytes("memory_peak_bytes")).isBetween(40.0, 60.0);
                assertThat(job.list("warnings")).isEmpty();
            });
        } finally {
            cluster().node.sh("mv " + epilog + ".real " + epilog).ok();
        }
    }

    @Test
    void aCancelledJobWasEndedBySlurm() {
        String script = cluster().submitUntilReady("--mem 100", "echo ready; sleep 3600");
        cluster().cancel(script);
        JobReport job = cluster().ended(script, "ended-by-scheduler");
        Matcher said = Pattern.compile("by the scheduler after ([0-9.]+) s")
                .matcher(cluster().output(script));
        assertThat(said.find()).isTrue();
        assertThat(job.number("wall_seconds")).isCloseTo(Double.parseDouble(said.group(1)), within(0.6));

        String step = cluster().interactUntilReady("srun --mem 100", "echo ready; sleep 3600");
        cluster().cancel(step);
        cluster().jobs.awaitEnd(step).expectEnded("ended-by-scheduler");
    }

    @Test
    void aKillNamesOnlyTheProgramThatMatters() {
        String id = cluster().submit("--mem 100", "sleep 0.3; hold 200 3600; sleep 3600");

        assertThat(cluster().output(id)).containsPattern("held by hold [0-9.]+ MiB\n");
    }

    @Test
    void theLaterStepsOfAKilledAllocationAreKilledAndToldWhy() {
        Result salloc = cluster()
                .asOwner("CGWARDEN_ON_OOM=job salloc --mem 100 "
                        // The agent reads the variable from a running step, which must therefore last a moment.
                        + bash("srun sh -c 'sleep 1; exec hold 200 3600'; srun sleep 3600; echo second $?"));

        assertThat(salloc.out()).contains("second 137");
        assertThat(salloc.err().split("killed: memory limit of 100 MiB", -1)).hasSize(3);
    }

    @Test
    void anAllocationOutlivesAProgramWhateverItsName() {
        Result salloc =
                cluster().asOwner("salloc -J mine --mem 100 " + bash("srun hold 200 3600; srun echo next step"));

        assertThat(salloc.out()).contains("next step");
        assertThat(salloc.err()).contains("lost 1 process");
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void aNewAgentLearnsHowAJobEndedWhileNoAgentRan() {
        String failing = cluster().submitUntilReady("--mem 100", "echo ready; " + Cluster.gate("down") + "; exit 3");
        cluster().withAgentDown(() -> {
            cluster().open("down");
            cluster().awaitGone(failing);
        });
        assertThat(cluster().jobs.awaitEnd(failing).expectEnded("completed").number("exit_status"))
                .isEqualTo(3);
    }

    @Test
    void aWishThatOnlyALaterStepBringsIsHonoured() {
        String id = cluster()
                .submit(
                        "--mem 100",
                        "sleep 0.2; CGWARDEN_ON_OOM=process srun sh -c 'hold 200 3600; echo alive'; echo on");

        assertThat(cluster().output(id)).contains("alive\n", "on\n").doesNotContain("killed:");
    }

    @Test
    void aWishIsNotLostWithTheEnvironment() {
        String id = cluster()
                .submit(
                        "--mem 100 " + cluster().exporting("CGWARDEN_ON_OOM=process"),
                        "exec env -i /bin/sh -c '" + Node.WORKLOADS + "/hold 200 3600; /bin/sleep 0.3; echo alive'");

        assertThat(cluster().output(id)).contains("alive\n").doesNotContain("killed:");
    }

    @Test
    void aLoweredLimitIsAnnouncedWithTheSummary() {
        cluster()
                .withSettings(
                        "maximum.wall-time = 10m",
                        () -> assertThat(cluster().output(cluster().submit("--mem 100 -t 60", "echo ran")))
                                .startsWith("ran\n")
                                .containsOnlyOnce("lowered"));
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void aJobThatMustNotRunIsCancelledAndToldWhy() {
        cluster()
                .withAgentDown(() -> cluster().with(Cluster.REQUIRED, () -> {
                    String id = cluster().submit("--mem 100", "echo ran");
                    assertThat(cluster().output(id))
                            .contains("cgwarden: job not started", "is at fault")
                            .doesNotContain("ran\n");
                    assertThat(cluster().field(id, "State")).isEqualTo("CANCELLED");
                    assertThat(cluster()
                                    .node
                                    .sh("stat -c %U " + cluster().outputFile(id))
                                    .text())
                            .isEqualTo(Cluster.OWNER);

                    Result step = cluster().asOwner("srun --mem 100 echo ran");
                    assertThat(step.status()).isNotZero();
                    assertThat(step.out()).isEmpty();
                    assertThat(step.err()).contains("cgwarden: job not started");
                }));
    }
}
