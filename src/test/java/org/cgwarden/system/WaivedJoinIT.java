package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The child of root's {@code run} puts itself in its job, and need not ask. */
@Tag("long")
class WaivedJoinIT extends OnFreshNode {
    private static final String TRACED = "strace -f -s 40 -e trace=sendto -o /run/sent ";

    @Test
    void aCommandThatDidNotJoinHasAllThatAJoinGivesAndIsNamedLater() {
        agent.start();
        String look = "echo $CGWARDEN_JOB $OMP_NUM_THREADS $(nproc); grep -c job.direct /proc/self/cgroup;"
                + " until grep -q \"\\\"pid\\\":$$,\" " + agent.stateDir() + "/jobs/*.json; do sleep 0.05; done";

        Result result = node.sh("taskset -c 0 " + TRACED + "cgwarden run --job direct --slots 2 -- " + Jobs.bash(look))
                .ok();

        assertThat(result.lines().get(0)).isEqualTo("direct 2 2");
        assertThat(Integer.parseInt(result.lines().get(1))).isPositive();
        assertThat(node.read("/run/sent")).contains("born").doesNotContain("join");
        assertThat(jobs.report("direct").expectEnded("completed").list("warnings"))
                .isEmpty();
    }

    @Test
    void aCommandWhoseJobWasKilledBeforeItGotInNeverRuns() {
        // The cgroups outlast the job, and the launcher is slow to fork.
        agent.start("strace -f --seccomp-bpf -o /dev/null -e trace=rmdir -e inject=rmdir:delay_enter=60s:when=1");
        Running late = node.background("strace -o /run/forks -e trace=clone3 -e inject=clone3:delay_enter=3s"
                + " cgwarden run --job late -- touch /run/ran");
        node.awaitSuccess("grep -q clone3 /run/forks");

        node.sh("cgwarden kill late").ok();

        assertThat(late.result().status()).isEqualTo(137);
        assertThat(jobs.cgroups("late")).isNotEmpty();
        assertThat(node.exists("/run/ran")).isFalse();
    }
}
