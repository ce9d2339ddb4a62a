package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** No caller's requests hold up the start, join or end of a job. */
@Tag("long")
class FairnessIT extends OnFreshNode {
    private static final Duration AT_ONCE = Duration.ofSeconds(3);

    @BeforeEach
    void addUsers() {
        node.addUsers("ada", "bob");
    }

    @Test
    void queriesHoldUpNobodysCommandNotEvenTheAskers() {
        startAgent("");
        jobs.run("old", "--user bob", "true").ok();
        node.awaitSuccess("cd " + agent.stateDir() + " && [ -s history.jsonl ]"
                + " && yes \"$(<history.jsonl)\" | head -n 40000 >history.jsonl.1");
        jobs.start("adas", "--user ada");
        jobs.start("bobs", "--user bob");

        strangers(6, "crowd 4 history --summary");
        crowd("bob", "130 history --summary");

        atOnce(Node.asUser("ada", "cgwarden exec --job adas -- true"));
        atOnce(Node.asUser("bob", "cgwarden exec --job bobs -- true"));
        atOnce("cgwarden status");
    }

    @Test
    void summariesThatWaitDoNotHoldUpTheirOwnersCommand() {
        startAgent("");
        jobs.start("adas", "--user ada");

        crowd("ada", "8 summary --from slurm");

        atOnce(Node.asUser("ada", "cgwarden exec --job adas -- true"));
    }

    @Test
    void startsThatWaitForAControllerHoldUpNoOtherRequest() {
        node.write(Node.HOME + "/slurm/squeue", "#!/bin/sh\nexec sleep 3600\n");
        startAgent("access.trusted = [bob], schedulers { timeout = 40s, slurm.bin-dir = " + Node.HOME + "/slurm }");
        String starts = "export SLURM_JOB_USER=ada SLURM_JOB_CPUS_PER_NODE=1; for job in $(seq %d); do"
                + " SLURM_JOB_ID=$job cgwarden start --from slurm & done; wait";

        node.background(starts.formatted(400));
        node.background(Node.asUser("bob", starts.formatted(8)));
        node.awaitSuccess("[ $(pgrep -xc cgwarden) -ge 408 -a $(pgrep -xc sleep) -ge 408 ]");

        for (String caller : List.of("root", "bob")) {
            for (String ending : List.of("kill ", "release ", "end --job ")) {
                String job = caller + ending.charAt(0);
                atOnce(Node.asUser(caller, "cgwarden start --user ada --job " + job + " && cgwarden " + ending + job));
            }
        }
    }

    @Test
    void usersWhoFillAllConnectionsDoNotLockOutAnother() {
        startAgent("");
        jobs.start("adas", "--user ada");

        strangers(8, "crowd 128 exec --from slurm");

        atOnce(Node.asUser("ada", "cgwarden exec --job adas -- true"));
    }

    private void crowd(String user, String words) {
        node.background(Node.asUser(user, "crowd " + words)).awaitOutput("ready");
    }

    private void strangers(int count, String command) {
        List<Running> all = IntStream.range(60_000, 60_000 + count)
                .mapToObj(id -> node.background(
                        "exec setpriv --reuid %1$d --regid %1$d --clear-groups %2$s".formatted(id, command)))
                .toList();
        all.forEach(stranger -> stranger.awaitOutput("ready"));
    }

    private void atOnce(String script) {
        long start = System.nanoTime();
        Result result = node.sh(script);
        assertThat(Duration.ofNanos(System.nanoTime() - start)).as("%s", result).isLessThan(AT_ONCE);
        result.ok();
    }
}
