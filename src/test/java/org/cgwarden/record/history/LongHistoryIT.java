package org.cgwarden.record.history;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.Agent;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An agent and its launchers with a history of some megabytes. */
@NeedsSandbox
@Tag("long")
class LongHistoryIT {
    private static final int RECORDS = 4000;

    private static Node node;
    private static Agent agent;

    @BeforeAll
    static void startNode() {
        node = Node.sandbox();
        agent = node.startAgent("");
        node.sh("cgwarden run --job model -- true").ok();
        node.awaitSuccess("test -s " + agent.stateDir() + "/history.jsonl");
        node.sh("cd %s && jq -c 'range(1; %d) as $n | .job = \"\\($n)\"' history.jsonl >history.jsonl.1"
                        .formatted(agent.stateDir(), RECORDS))
                .ok();
        node.sh("cgwarden history --json >/run/whole && mkdir /run/spool").ok();
    }

    @AfterAll
    static void stopNode() {
        node.close();
    }

    /** Its reader takes one byte, and the rest once /run/NAME.go is there. */
    private static Running slowlyRead(String name) {
        return node.background("""
                set -o pipefail; TMPDIR=/run/spool cgwarden history --json |
                  { dd bs=1 count=1 status=none; until [ -e /run/%1$s.go ]; do sleep 0.1; done; cat; } >/run/%1$s
                """.formatted(name));
    }

    @Test
    void aQuestionHasAMissingIndexMade() {
        String indexed = "[ $(cat %s/history.index.* | wc -c) -gt %d ]".formatted(agent.stateDir(), RECORDS * 50);
        node.sh("cgwarden end --job unknown").ok();
        node.awaitSuccess(indexed);
        node.sh("rm " + agent.stateDir() + "/history.index.*").ok();

        assertThat(agent.report("1").path("job").asText()).isEqualTo("1");

        node.awaitSuccess(indexed);
        assertThat(agent.report("1").path("job").asText()).isEqualTo("1");
        node.sh("cgwarden history --json | cmp - /run/whole").ok();
    }

    @Test
    void aSlowReaderGetsAllOfAnAnswerThatNeitherTheLauncherNorTheAgentHolds() {
        Running reader = slowlyRead("slow");
        String launcher = "/proc/$(pgrep -x cgwarden)";
        node.awaitSuccess("ls -l %1$s/fd | grep /run/spool && ! ls -l %1$s/fd | grep socket".formatted(launcher));

        assertThat(node.sh("awk '/VmHWM/ { print $2 * 1024 }' " + launcher + "/status")
                        .number())
                .isLessThan(node.sh("wc -c </run/whole").number() / 2);
        assertThat(node.sh("ls -A /run/spool").out()).isEmpty();
        node.sh("touch /run/slow.go").ok();
        reader.result().ok();
        node.sh("cmp /run/slow /run/whole").ok();
        assertThat(node.sh("jq length /run/slow").number()).isEqualTo(RECORDS);
    }

    @Test
    void anAnswerThatIsCutOffFailsAndRepeatsNothing() {
        Running reader = slowlyRead("cut");
        node.awaitSuccess("test -s /run/cut");

        agent.kill();
        agent.start();
        node.sh("touch /run/cut.go").ok();

        assertThat(reader.result().expect(125).err()).contains("cut off");
        node.sh("cmp -n $(wc -c </run/cut) /run/cut /run/whole").ok();
    }
}
