package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.stream.Stream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** Real programs under an idle limit. They run side by side, since they mostly sleep. */
class IdleIT extends OnFreshNode {
    private static final String HEARD = Node.SCRATCH + "/heard";

    private Running run(String id, String options, String script) {
        return node.background("cgwarden run --job " + id + " " + options + " -- " + bash(script));
    }

    @Test
    void aJobThatDoesNothingIsWarnedAndEndedAndOneThatWorksALittleIsNot() {
        node.write("/etc/on-idle", "#!/bin/sh\njq -r '.job + \" \" + .message' >>" + HEARD + "\n");
        startAgent("""
                hooks.on-idle = /etc/on-idle
                defaults.idle-time = 4s
                rules += { match.name = "trial*", mode = audit }
                """);
        // This job works until it is frozen, so it can neither end nor go idle if the freeze is slow.
        Running frozen = jobs.runUntilReady("frozen", "", "echo ready; until [ -e /run/done ]; do burn 0.1; done");
        node.sh("cgwarden suspend frozen").ok();
        Running sleeper = run("sleeper", "", "sleep 3600");
        Running heartbeat = run("heartbeat", "", "while :; do echo alive; sleep 0.5; done");
        Running bursts = run("bursts", "", "for _ in 1 2 3; do burn 0.3; sleep 2.2; done");
        Running download = run(
                "download",
                "",
                "perl -e 'for (1..35) { syswrite STDOUT, \"x\" x 50000; select undef, undef, undef, 0.2 }' >/dev/null");
        Running audited = run("audited", "--name trial1", "sleep 7");
        Running free = run("free", "--idle-time unlimited", "sleep 7");
        Running shell =
                node.background("PS1=ready on-terminal $'echo hello\\n' cgwarden run --job shell -- bash --norc");

        node.await()
                .untilAsserted(() ->
                        assertThat(node.sh("cgwarden report sleeper").text()).contains("has been idle for"));
        assertThat(sleeper.result().expect(137).err())
                .contains("killed: idle limit of 4 s reached", "it was idle since 20");
        JobReport ended = jobs.report("sleeper").expectEnded("idle-limit");
        assertThat(ended.number("idle_seconds")).isBetween(4.0, ended.number("wall_seconds"));
        assertThat(jobs.report("free").number("idle_seconds")).isPositive();
        assertThat(node.sh("cgwarden status").text()).contains("IDLE");
        heartbeat.result().expect(137);
        assertThat(shell.result().expect(137).out())
                .contains("job shell: it has been idle for", "idle limit of 4 s reached");
        Stream.of(bursts, download, audited, free).forEach(job -> job.result().ok());
        node.sh("touch /run/done; cgwarden resume frozen").ok();
        frozen.result().ok();
        assertThat(jobs.listed("history --exceeded"))
                .map(job -> job.text("job") + job.list("exceeded"))
                .containsExactly("audited[idle-limit]");
        assertThat(node.read(HEARD))
                .containsOnlyOnce("sleeper cgwarden: job sleeper has run for")
                .doesNotContain("audited", "download");
    }

    @Test
    void timeWithNoAgentIsNotIdleness() {
        startAgent("");
        Running job = jobs.runUntilReady("left", "--idle-time 4s", "echo ready; sleep 3600");
        agent.stop();
        node.sh("sleep 4").ok();

        agent.start();

        job.result().expect(137);
        assertThat(jobs.report("left").expectEnded("idle-limit").number("wall_seconds"))
                .isGreaterThan(8);
    }
}
