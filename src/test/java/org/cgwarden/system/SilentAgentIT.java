package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A launcher tells an agent that is stopped from one that is slow. */
@Tag("long")
class SilentAgentIT extends OnFreshNode {
    @Test
    void aStoppedAgentIsGivenUpOnAndLaterCarriesOutOnlyEndings() {
        startAgent("");
        jobs.startSleeper("over", "");
        jobs.start("brief", "");
        Running command = execOnTrigger("brief", "exit 3");
        agent.process().signal("STOP");
        trigger("brief");
        Running end = node.background("cgwarden end --hook --job over");

        long start = System.nanoTime();
        node.sh("cgwarden start --hook --job late").expect(69);
        assertThat(Duration.ofNanos(System.nanoTime() - start))
                .isBetween(Duration.ofSeconds(9), Duration.ofSeconds(14));
        end.result().expect(69);
        node.sh("sleep 1").ok();
        assertThat(command.isDone()).as("the report of an exit waits longer").isFalse();
        agent.process().signal("CONT");

        assertThat(command.result().expect(3).err()).isEmpty();
        jobs.awaitEnd("over");
        assertThat(jobs.end("brief").number("exit_status")).isEqualTo(3);
        assertThat(jobs.listed("status")).isEmpty();
        assertThat(agent.history("late")).isEmpty();
    }

    @Test
    void aLiveAgentIsWaitedForBeyondThat() {
        node.write(Node.HOME + "/slurm/squeue", "#!/bin/sh\nexec sleep 3600\n");
        startAgent("schedulers { timeout = 12s, slurm.bin-dir = " + Node.HOME + "/slurm }");

        assertThat(node.sh("SLURM_JOB_ID=1 SLURM_JOB_USER=root SLURM_JOB_CPUS_PER_NODE=1 cgwarden start --from slurm")
                        .expect(125)
                        .err())
                .contains("squeue gave no answer within 12");
    }
}
