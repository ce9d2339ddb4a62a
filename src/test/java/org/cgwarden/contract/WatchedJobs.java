package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.function.Consumer;
import org.cgwarden.harness.FakeSlurm;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No process slips between Slurm's cgroups and cgwarden's. */
public interface WatchedJobs extends OnNode {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    default void anOwnerCannotMoveATaskOutOfSlurmsCgroupsIntoTheirOtherJob(boolean passedTaskProlog) {
        withSlurm(slurm -> {
            node().sh(FakeSlurm.prolog("501", "ada") + " && " + FakeSlurm.prolog("502", "ada"))
                    .ok();
            long task = slurm.startTask("501", "ada");
            if (passedTaskProlog) {
                node().as("ada", FakeSlurm.taskProlog("501", task)).ok();
                assertThat(jobs().report("501").text("watched")).isEqualTo("true");
            }
            String before = node().read("/proc/" + task + "/cgroup");

            Result attach = node().as("ada", "cgwarden attach --job 502 --pid " + task);

            assertThat(node().read("/proc/" + task + "/cgroup")).isEqualTo(before);
            refusal(attach);
        });
    }

    @Test
    default void aProcessThatJoinedBeforeItsJobBecameWatchedIsCountedAndEnded() {
        withSlurm(slurm -> {
            node().sh(FakeSlurm.prolog("503", "ada")).ok();
            Running early = node().background(Node.asUser(
                            "ada", "trap 'burn 1; echo burnt; exec sleep 3600' USR1; echo ready; sleep 3600 & wait"))
                    .awaitOutput("ready");
            node().sh("cgwarden attach --job 503 --pid " + early.pid()).ok();
            node().as("ada", FakeSlurm.taskProlog("503", slurm.startTask("503", "ada")))
                    .ok();
            early.signal("USR1");
            early.awaitOutput("burnt");

            JobReport job = jobs().end("503");

            assertThat(job.text("watched")).isEqualTo("true");
            assertThat(job)
                    .satisfies(
                            ended -> assertThat(ended.cpuSeconds()).isGreaterThan(0.9),
                            ended -> assertThat(jobs().isAlive(early.pid()))
                                    .as("the early process lives")
                                    .isFalse());
            jobs().awaitNoCgroups("503");
        });
    }

    private void withSlurm(Consumer<FakeSlurm> test) {
        try (FakeSlurm slurm = new FakeSlurm(node())) {
            withConfiguration(FakeSlurm.SETTING, () -> test.accept(slurm));
        }
    }
}
