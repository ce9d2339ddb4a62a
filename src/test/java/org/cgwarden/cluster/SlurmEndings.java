package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.model.job.Detail;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the controller knows of a job reaches its record, in few calls, with Slurm's cgroups on or off. */
interface SlurmEndings {

    Slurm cluster();

    @ParameterizedTest
    @CsvSource({
        "srun, echo ready; sleep 3600",
        "salloc, srun sh -c \"echo ready; sleep 3600\"",
        "salloc, srun sh -c \"trap 'exit 143' TERM; echo ready; sleep 3600\""
    })
    default void aCancelledJobWithoutAScriptWasEndedBySlurm(String command, String script) {
        String id = cluster().interactUntilReady(command, script);
        cluster().cancel(id);

        assertThat(cluster().jobs.awaitEnd(id).expectEnded("ended-by-scheduler").text("reason_detail"))
                .isEqualTo("it was cancelled");
    }

    @Test
    default void anAllocationThatIsCancelledWhileNoStepRunsIsNeverASureSuccess() {
        String id = cluster().interactUntilReady("salloc", "srun true; echo ready; " + Cluster.gate("unused"));
        cluster().cancel(id);
        cluster().open("unused");

        JobReport job = cluster().jobs.awaitEnd(id);
        assertThat(job.text("reason") + ": " + job.text("reason_detail") + ", " + job.text("reason_uncertain"))
                .isIn(
                        "ended-by-scheduler: it was cancelled, false",
                        "completed: " + Detail.PERHAPS_CANCELLED + ", true");
    }

    /** With no TaskEpilog to go by, these look much the same to the Epilog as a cancelled one. */
    @ParameterizedTest
    @CsvSource({"srun true; sleep 1, 0", "srun false; sleep 1, 0", "srun true; exit 3, 3"})
    default void anAllocationThatEndsByItselfWhileNoStepRunsHasCompleted(String script, int status) {
        cluster().asOwner("salloc " + bash(script)).expect(status);

        JobReport job = cluster().jobs.awaitEnd(cluster().latest()).expectEnded("completed");
        assertThat(job.number("exit_status")).isEqualTo(status);
    }

    @Test
    default void theRecordHasTheTimeLimitAsItWasLastSet() {
        String id = cluster().submitUntilReady("-t 5", "echo ready; " + Cluster.gate("raised"));
        assertThat(cluster().jobs.report(id).number("limits/wall_seconds")).isEqualTo(300);
        cluster().scontrol("update JobId=" + id + " TimeLimit=60");
        cluster().open("raised");

        assertThat(cluster().ended(id, "completed").number("limits/wall_seconds"))
                .isEqualTo(3600);
    }

    @ParameterizedTest
    @ValueSource(strings = {"sbatch -o /dev/null --wrap", "srun bash -c", "salloc bash -c"})
    default void aGoodJobCostsOneCallAtItsStartAndOneAtItsEnd(String command) {
        String name = command.split(" ", 2)[0];
        String log = Node.HOME + "/calls." + name;
        String mark = Node.SCRATCH + "/began." + name;
        String work = bash("touch " + mark + "; " + Cluster.gate(name));
        String script = name.equals("srun") ? work : "srun " + work + "; srun true; srun true";
        cluster().withCommandsThatFirst("echo \"${0##*/} $*\" >>" + log, "agent.abandon-after = 1h", () -> {
            cluster().node.write(log, "");
            cluster()
                    .node
                    .background(Node.asUser(
                            Cluster.OWNER, "cd " + Node.SCRATCH + "; " + command + " " + Node.quote(script)));
            cluster().node.awaitSuccess("test -e " + mark);
            String id = cluster().latest();
            assertThat(calls(log, id)).hasSize(1);
            cluster().open(name);

            JobReport job = cluster().jobs.awaitEnd(id).expectEnded("completed");
            cluster().awaitGone(id);
            assertThat(job.number("exit_status")).isZero();
            assertThat(calls(log, id)).hasSizeLessThanOrEqualTo(2);
        });
    }

    /** Jobs of other tests run meanwhile, so a call counts unless it names one of those. */
    private List<String> calls(String log, String id) {
        return cluster()
                .node
                .read(log)
                .lines()
                .filter(call -> !call.matches(".* -j (?!" + id + " ).*"))
                .toList();
    }
}
