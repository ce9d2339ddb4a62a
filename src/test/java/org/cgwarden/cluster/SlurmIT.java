package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real Slurm, with its own cgroups off. */
@Tag("schedulers")
class SlurmIT extends OnSlurm implements Incidents, Owners, Outages, SlurmEndings, SlurmOwners {
    private static final String CONFIGURATION =
            Slurm.SHORT_RULE + "schedulers.slurm.admin-comment = true, agent.abandon-after = 1s";

    private String extended = "";
    private String timedOut = "";
    private String suspended = "";

    @Override
    Slurm start() {
        return Slurm.start(release, Slurm.HOOKS + Slurm.PARTITIONS + Slurm.QUICK_REQUEUE, "");
    }

    /** Slurm counts time limits in minutes, so the jobs for the tests near the end begin now. */
    @Override
    void prepare() {
        cluster().startAgent(CONFIGURATION);
        suspended = LongSuspension.begin(cluster());
        extended = cluster().submitUntilReady("-t 1", "echo ready; " + Cluster.gate("extended"));
        timedOut = cluster().submitUntilReady("-t 1", "echo ready; sleep 3600");
        cluster()
                .node
                .sh("scontrol update JobId=%s TimeLimit=60 && scontrol update JobId=%s EndTime=now+5"
                        .formatted(extended, timedOut))
                .ok();
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void theWallLimitIsShownAndLeftToSlurm() {
        assertThat(cluster().ended(timedOut, "ended-by-scheduler").text("reason_detail"))
                .isEqualTo("its time ran out");
        assertThat(cluster().field(timedOut, "State")).isEqualTo("TIMEOUT");

        cluster()
                .node
                .await()
                .atMost(Duration.ofSeconds(90))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> cluster().jobs.report(extended).expectRunning().number("wall_seconds") > 61);
        cluster().open("extended");
        assertThat(cluster().ended(extended, "completed").number("limits/wall_seconds"))
                .isEqualTo(3600);
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void aSuspensionIsChargedNoWallTime() {
        LongSuspension.expectCompletion(cluster(), suspended);
    }

    @Test
    void anOwnerWhoStopsTheirOwnJobGainsNoWallTime() {
        cluster().withSettings("maximum.wall-time = 3s", () -> {
            String id = cluster().submit("", "kill -STOP $$");

            assertThat(cluster().ended(id, "wall-time-limit").number("suspended_seconds"))
                    .isZero();
        });
    }

    @Test
    void memoryComesFromMemFromMemPerCpuOrFromTheDefault() {
        String forged = "-J $'x\\nMinMemoryNode=9G|9G|' --comment $'y\\nNodes=node1 Mem=9000' ";
        Map<String, Double> expected = Map.of(
                cluster().submit(forged + "-c 2 --mem 300", "true"), 300.0,
                cluster().submit("-n 2 --mem-per-cpu 100", "true"), 200.0,
                cluster().submit("-c 2", "true"), 1024.0);

        expected.forEach((id, mebibytes) -> {
            JobReport job = cluster().ended(id, "completed");
            assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(mebibytes);
            assertThat(List.of(job.text("slots"), job.text("queue"))).containsExactly("2", "batch");
        });
    }

    /** The controller counts the calls about all jobs together, so this runs once the long jobs have ended. */
    @Test
    @Order(Order.DEFAULT + 2)
    void allStepsCountInOneJobAndAskTheControllerNothing() {
        String id = cluster()
                .submitUntilReady(
                        "-n 2 --mem 100",
                        "echo ready; %s; srun burn 0.2; srun -n 1 burn 0.2; srun true; echo done; %s"
                                .formatted(Cluster.gate("steps"), Cluster.gate("stepped")));
        String asked = "sdiag | awk '$1 == \"REQUEST_JOB_INFO_SINGLE\" { print $(NF - 2) }'";
        String before = cluster().node.sh(asked).text();
        cluster().open("steps");
        cluster().awaitOutput(id, "done");
        String after = cluster().node.sh(asked).text();
        cluster().open("stepped");

        assertThat(after).startsWith("count:").isEqualTo(before);
        assertThat(cluster().ended(id, "completed").cpuSeconds()).isGreaterThan(0.6);
        assertThat(cluster().output(id)).containsOnlyOnce("cgwarden:");
    }

    @Test
    void srunGetsTheKillReasonOnceAndOtherwiseNothing() {
        Result quiet = cluster().srun("-n 2", "echo $CGWARDEN_SLOTS");
        assertThat(quiet.ok().out() + quiet.err()).isEqualTo("2\n2\n");

        Result killed = cluster().srun("-n 2 --mem 64", "hold 40 3600");
        assertThat(killed.expect(137).err()).containsOnlyOnce("killed: memory limit of 64 MiB");
        cluster().jobs.awaitEnd(cluster().latest()).expectEnded("memory-limit");
    }

    @ParameterizedTest
    @CsvSource({
        "srun, exit 3, completed, 3",
        "srun, kill -SEGV $$, signalled, 139",
        "salloc, srun true; exit 3, completed, 3"
    })
    void aJobWithoutAScriptThatFailsByItselfIsNotPutDownToSlurm(
            String command, String script, String reason, int status) {
        cluster().asOwner(command + " " + bash(script)).expect(status);

        JobReport job = cluster().jobs.awaitEnd(cluster().latest()).expectEnded(reason);
        assertThat(job.number("exit_status")).isEqualTo(status);
    }

    @Test
    void anEmptyJobKeepsItsPlaceBetweenSteps() {
        String steps = "srun burn 0.2; echo ready; " + Cluster.gate("between") + "; srun burn 0.2";
        Running salloc = cluster().node.background(Node.asUser(Cluster.OWNER, "salloc " + bash(steps)));
        salloc.awaitOutput("ready");
        String id = cluster().latest();
        double emptied = cluster().jobs.report(id).number("wall_seconds");

        cluster()
                .node
                .await()
                .pollInterval(Duration.ofMillis(500))
                .until(() -> cluster().jobs.report(id).expectRunning().number("wall_seconds") > emptied + 3);
        cluster().open("between");
        assertThat(cluster().jobs.awaitEnd(id).expectEnded("completed").cpuSeconds())
                .isGreaterThan(0.4);
    }

    @Test
    void aRequeuedJobStartsFromZero() {
        String id = cluster()
                .submitUntilReady(
                        cluster().twoCpuSeconds(),
                        "burn 1.2; echo ready; [ -n \"$SLURM_RESTART_COUNT\" ] || sleep 3600");
        cluster().node.sh("scontrol requeue " + id).ok();

        JobReport second = cluster().ended(id, "completed");
        assertThat(second.cpuSeconds()).isBetween(1.2, 1.6);
        assertThat(cluster().agent.history(id))
                .map(job ->
                        job.path("attempt").asText() + " " + job.path("reason").asText())
                .containsExactlyInAnyOrder("0 ended-by-scheduler", "1 completed");
    }

    @Test
    void aKillReasonGoesIntoAnEmptyAdminCommentOfThatTaskAlone() {
        String script = "echo ready; " + Cluster.gate("comment") + "; [ $SLURM_ARRAY_TASK_ID = 2 ] || hold 200 3600";
        String array = cluster().submit("--array 1-3 -o out.%A_%a --mem 64", script + "; burn 0.5");
        List.of(1, 2, 3).forEach(task -> cluster().awaitOutput(array + "_" + task, "ready"));
        cluster()
                .node
                .sh("scontrol update JobId=" + array + "_1 AdminComment=mine")
                .ok();
        cluster().open("comment");
        List.of(1, 2, 3).forEach(task -> cluster().output(array + "_" + task));

        assertThat(cluster().field(array + "_1", "admin_comment")).isEqualTo("mine");
        assertThat(cluster().field(array + "_2", "admin_comment")).isEqualTo("(null)");
        assertThat(cluster().field(array + "_3", "admin_comment")).contains("memory limit of 64 MiB");
    }

    @Test
    void openMpiRanksAreCountedAndLimitedTogether() {
        String mpirun = Slurm.MPIRUN + "--oversubscribe " + cluster().buildRanks();
        String fits = cluster().submit("-n 2 --mem-per-cpu 200", mpirun + " 100");
        String outgrows = cluster().submit("-n 2 --mem-per-cpu 200", mpirun + " 250; sleep 3600");

        JobReport job = cluster().ended(fits, "completed");
        assertThat(cluster().output(fits)).contains("2 ranks");
        assertThat(job.mebibytes("memory_peak_bytes")).isGreaterThan(200);
        assertThat(job.cpuSeconds()).isGreaterThan(0.6);
        cluster().ended(outgrows, "memory-limit");
    }

    /** hwloc is told that the job's two CPUs are one core. Without Slurm's variables, Open MPI counts cores itself. */
    @ParameterizedTest
    @CsvSource({"true, '', 2 ranks", "true, --bind-to core, binding more", "unset ${!SLURM@}, '', not enough slots"})
    void openMpiStartsOnOneCoresTwoThreadsWithTheManualsLine(String before, String options, String otherwise) {
        String mpirun = Slurm.MPIRUN + options + " -np 2 " + cluster().buildRanks() + " 1";
        String id = cluster().submit("-n 2", """
                export HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC='pack:1 core:1 pu:2'; %1$s
                %2$s; echo ---
                OMPI_MCA_hwloc_base_use_hwthreads_as_cpus=1 %2$s""".formatted(before, mpirun));

        String[] runs = cluster().output(id).split("(?m)^---\n", 2);
        assertThat(runs[0]).contains(otherwise);
        assertThat(runs[1]).startsWith("2 ranks\n");
    }

    @Test
    void starvingTheTaskPrologDoesNotFreeATask() {
        String task = bash("ulimit -Sn hard; ulimit -Su hard; hold 200 0");
        List<String> ids = Stream.of("NOFILE=4", "NOFILE=5", "NOFILE=6", "NOFILE=8", "NPROC=1", "NPROC=4")
                .map(limit -> cluster().exporting("SLURM_RLIMIT_" + limit))
                .map(limit -> cluster().submit("--mem 64 " + limit, task))
                .toList();

        assertThat(ids)
                .allSatisfy(id -> assertThat(cluster().output(id).lines()).doesNotContain("200"));
    }

    @Test
    @Order(LAST)
    void aControllerThatDoesNotAnswerLeavesTheJobUntouched() {
        cluster().withCommandsThatFirst("exec sleep 3600", "schedulers.timeout = 200ms", () -> {
            String id = cluster().submit("--mem 64", "hold 100 0");

            assertThat(cluster().output(id)).isEqualTo("100\n");
            assertThat(Cluster.syslog(cluster().node))
                    .contains("job " + id + " runs untouched: " + Node.HOME + "/commands/squeue gave no answer");
        });
    }

    @Test
    @Order(LAST)
    void aSlowControllerStillGetsTheKillReason() {
        cluster().withCommandsThatFirst("case $0 in */scontrol) sleep 3; esac", "", () -> {
            String id = cluster().submit("--mem 64", "hold 200 3600; sleep 3600");

            cluster().ended(id, "memory-limit");
            assertThat(cluster().field(id, "admin_comment")).contains("memory limit of 64 MiB");
        });
    }
}
