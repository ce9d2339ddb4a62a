package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No configuration ends or stalls an agent, or keeps one from starting after a good one has been in force. */
class ConfigurationIT extends OnFreshNode {
    private static final String GOOD = "defaults.pids = 500\n";

    private static String repeated(int times, IntFunction<String> line) {
        return IntStream.range(0, times).mapToObj(line).collect(Collectors.joining("\n", "", "\n"));
    }

    static Stream<Named<String>> tooMuch() {
        return Stream.of(
                Named.of(
                        "texts, each ten times the last",
                        "vars.v0 = 0123456789\n"
                                + repeated(8, n -> "vars.v" + (n + 1) + " = " + ("${vars.v" + n + "}").repeat(10))),
                Named.of("a list that doubles itself", "a = [1]\n" + repeated(40, n -> "a = ${a} ${a}")),
                Named.of(
                        "ranges of nodes", repeated(30, n -> "rules += { match.node = \"r" + n + "n[00000-99999]\" }")),
                Named.of("a block that is merged again and again", repeated(60_000, n -> "vars.k" + n + "=1")));
    }

    @ParameterizedTest
    @MethodSource("tooMuch")
    void oneThatTakesTooMuchIsRefused(String text) {
        startAgent(GOOD);
        agent.configure(text);

        assertThat(node.sh("cgwarden reload").expect(125).err()).contains("cgwarden.conf", "stays in force");
        assertThatTheGoodOneHolds();
    }

    @Test
    void oneThatExplodesIsNamedByCheckAndStopsNoRestart() {
        startAgent(GOOD);
        agent.kill();
        agent.configure(tooMuch().findFirst().orElseThrow().getPayload());

        assertThat(node.sh("cgwarden check --no-host").expect(125).out()).contains("substitutions");
        agent.start();
        assertThatTheGoodOneHolds();
    }

    @Test
    void anIncludedFileThatHangsStopsNoRestart() {
        startAgent(GOOD);
        agent.kill();
        node.sh("mkfifo /etc/cgwarden/hangs").ok();
        agent.configure("include \"hangs\"");

        agent.start();
        assertThatTheGoodOneHolds();
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory.reserved = 1000T", "cores.reserved = \"0-1023\""})
    void oneThatDoesNotFitTheNodeStopsNoRestart(String text) {
        startAgent(GOOD);
        agent.kill();
        agent.configure(text);

        agent.start();
        assertThatTheGoodOneHolds();
        assertThat(agent.log()).contains("last good", "reserved");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "echo '{{{' >/etc/cgwarden/cgwarden.conf",
                // As on a node whose /var/lib is in memory.
                "echo '{{{' >>/etc/cgwarden/cgwarden.conf && rm -rf /var/lib/cgwarden"
            })
    void afterARebootTheLastGoodOneIsFoundInAnotherStateDirectory(String damage) {
        startAgent(GOOD + "agent.state-dir = /var/lib/elsewhere\n");
        agent.stop();
        node.sh("rm -r /run/cgwarden && " + damage).ok();

        agent.start();
        assertThatTheGoodOneHolds();
        assertThat(node.read("/var/lib/elsewhere/history.jsonl")).contains("after");
    }

    @ParameterizedTest
    @ValueSource(strings = {"mkdir -p $f/inside", "mkfifo $f", "head -c 9000 /dev/urandom >$f"})
    void noDamagedFileOfItsOwnKeepsTheAgentFromStarting(String damage) {
        startAgent(GOOD + "history.archive-dir = /var/lib/archive");
        agent.stop();
        node.sh("""
                        set -e; cd /var/lib/cgwarden; mkdir -p jobs
                        for f in last-good.conf cgroups.json archive.cursor history.jsonl.1 history.index \\
                            jobs/0123456789abcdef.json jobs/0123456789abcdef.json.new /var/lib/archive \\
                            /var/log/cgwarden/agent.log /run/cgwarden/agent.sock.{last-good,restart-due,new,spare}; do
                          rm -rf $f; %s
                        done""".formatted(damage)).ok();

        agent.start();
        jobs.start("after", "");
        assertThat(node.sh("cgwarden status --json after")
                        .json()
                        .at("/limits/pids")
                        .asInt())
                .isEqualTo(500);
    }

    @Test
    void fiveThousandRulesLoadAgainAndAgain() {
        startAgent("vars.most { memory = 1G }\n"
                + repeated(
                        5000,
                        n ->
                                "rules += { name = r%1$d, match { queue = q%1$d, user = [root, u%1$d] }, defaults { pids = %2$d, cpu-time = 1h }, maximum = ${vars.most} }"
                                        .formatted(n, 100 + n)));

        node.sh("cgwarden reload && cgwarden reload").ok();

        jobs.run("last", "--queue q4999", "true").ok();
        assertThat(jobs.report("last").number("limits/pids")).isEqualTo(5099);
    }

    private void assertThatTheGoodOneHolds() {
        jobs.run("after", "", "true").ok();
        assertThat(jobs.report("after").number("limits/pids")).isEqualTo(500);
        assertThat(agent.process().isDone()).isFalse();
    }
}
