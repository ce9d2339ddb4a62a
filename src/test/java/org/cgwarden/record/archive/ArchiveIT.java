package org.cgwarden.record.archive;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two agents share an archive, and users read it where no agent listens. */
@NeedsSandbox
@Tag("long")
class ArchiveIT {
    private static final String ARCHIVE = "/run/archive";
    private static final String SETTING = "history.archive-dir = \"" + ARCHIVE + "\"\n";

    private static Node node;
    private static Agent first;
    private static Agent second;

    @BeforeAll
    static void startNodes() {
        node = Node.sandbox();
        node.addUsers("alice", "bob");
        node.sh("mkdir " + ARCHIVE).ok();
        Agent.standard(node).configure(SETTING);
        first = start("n1");
        second = start("n2");
    }

    private static Agent start(String name) {
        Agent agent = Agent.named(node, name);
        agent.configure(SETTING + "agent.node-name = " + name);
        agent.start();
        return agent;
    }

    @AfterAll
    static void stopNodes() {
        node.close();
    }

    private static void awaitCopies(String job, int count) {
        node.awaitSuccess("test $(cat %s/v1/*/*.jsonl | grep -c '\"job\":\"%s\"') = %d".formatted(ARCHIVE, job, count));
    }

    @Test
    void anOwnerReadsAJobOfTwoNodesAndNobodyElseDoes() {
        first.sh("cgwarden run --job 77 --user alice --memory 30M -- true").ok();
        second.sh("cgwarden run --job 77 --user alice --memory 30M -- hold 100 0")
                .expect(137);
        first.sh("cgwarden run --job 78 --user bob -- true").ok();
        awaitCopies("77", 2);
        awaitCopies("78", 1);

        assertThat(node.as("alice", "cgwarden report 77").text())
                .startsWith("cgwarden: job 77 killed: memory limit")
                .contains("n1", "n2");
        JsonNode history = node.as("alice", "cgwarden history --json").json();
        assertThat(history).hasSize(1);
        assertThat(history.at("/0/reason").asText()).isEqualTo("memory-limit");
        assertThat(history.at("/0/nodes")).hasSize(2);
        assertThat(first.report("77")).isEqualTo(history.get(0));
        assertThat(node.sh("cgwarden report 77 --json").json()).isEqualTo(history.get(0));

        assertThat(node.as("bob", "cgwarden report 77").expect(125).err()).contains("no job 77");
        first.as("bob", "cgwarden report 77").expect(125);
        for (String file : node.sh("find " + ARCHIVE + " -type f ! -user bob").lines()) {
            assertThat(node.as("bob", "cat " + file).expect(1).err()).contains("Permission denied");
        }
    }

    @Test
    void aMissingArchiveCatchesUpAlsoAfterARestart() {
        node.sh("mv " + ARCHIVE + " /run/away").ok();
        second.sh("cgwarden run --job waiting -- true").ok();
        node.await().until(() -> second.log().contains("cannot write to the archive"));
        assertThat(second.sh("cgwarden report waiting").ok().err()).contains("records may be missing");
        second.kill();
        node.sh("mv -T /run/away " + ARCHIVE).ok();
        second.start();
        awaitCopies("waiting", 1);
    }

    @Test
    void aHungArchiveHoldsUpNeitherJobsNorAnswers() {
        first.sh("cgwarden run --job before -- true").ok();
        awaitCopies("before", 1);
        Running hang = node.background("exec lease " + ARCHIVE + "/v1/n1/index").awaitOutput("leased");
        first.sh("cgwarden run --job during -- true && cgwarden run --job during-too -- true")
                .ok();
        Result answer = first.sh("cgwarden report during").ok();
        assertThat(answer.out()).contains("job during completed");
        assertThat(answer.err()).contains("does not answer");
        awaitCopies("during", 0);

        hang.signal("KILL");
        awaitCopies("during-too", 1);
        awaitCopies("during", 1);
    }
}
