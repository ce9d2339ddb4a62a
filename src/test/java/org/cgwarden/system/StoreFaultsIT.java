package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Postgres;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.cgwarden.harness.Tracer;
import org.cgwarden.record.json.RecordJson;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The history, the archive and the database hang, stay away or are asked too much. No record is lost in silence. */
@Tag("long")
class StoreFaultsIT extends OnFreshNode {
    private static final String HISTORY = "/var/lib/cgwarden/history.jsonl";
    private static final String ARCHIVED = "$(cat /run/archive/v1/n1/*.jsonl | wc -l)";

    /** About 30 records. */
    private static final String SMALL_HISTORY = "history.max-size = 64K, agent.node-name = n1\n";

    private static final String ARCHIVE = "history.archive-dir = /run/archive\n";

    @ParameterizedTest
    @ValueSource(strings = {"pwrite64", "pwrite64,pread64"})
    void questionsAreAnsweredWhileAWriteToTheHistoryHangs(String hungCalls) {
        startAgent("");
        jobs.run("earlier", "", "true").ok();
        node.awaitSuccess("grep earlier " + HISTORY);
        boolean readable = !hungCalls.contains("pread64");
        try (Tracer tracer =
                new Tracer(node, agent, "-P " + HISTORY + " -e inject=" + hungCalls + ":delay_enter=600s")) {
            jobs.run("waits", "", "true").ok();
            node.await().until(() -> tracer.calls().contains(readable ? "pwrite64" : "pread64"));

            Result listed = node.sh("timeout 20 cgwarden history --json");
            assertThat(listed.json().findValuesAsText("job"))
                    .isEqualTo(readable ? List.of("earlier", "waits") : List.of("waits"));
            assertThat(listed.err().contains("records may be missing")).isEqualTo(!readable);
            assertThat(node.sh("timeout 20 cgwarden report waits").text()).contains("job waits completed");
            node.sh("timeout 20 cgwarden report unknown").expect(125);
            node.sh("timeout 20 cgwarden end --job unknown").expect(readable ? 0 : 125);
        }
        node.awaitSuccess("test $(wc -l <" + HISTORY + ") = 2");
    }

    @Test
    void theHistoryIsSyncedAndNoJobWaitsForThat() {
        startAgent("");
        String calls = "fsync,fdatasync";
        try (Tracer tracer = new Tracer(node, agent, "-y -e trace=" + calls)) {
            jobs.run("first", "", "true").ok();
            node.await().untilAsserted(() -> assertThat(tracer.calls()).contains(HISTORY + ">", "/var/lib/cgwarden>"));
        }
        try (Tracer tracer =
                new Tracer(node, agent, "-y -e trace=" + calls + " -e inject=" + calls + ":delay_enter=600s")) {
            jobs.run("second", "", "true").ok();
            node.await().until(() -> tracer.calls().contains(HISTORY));
            jobs.run("third", "", "false").expect(1);
            node.awaitSuccess("grep third " + HISTORY);
        }
    }

    @Test
    void anOutageLongerThanTheHistoryLosesNothing() {
        Postgres postgres = new Postgres(node, "-c fsync=off");
        // Neither store takes a record yet: one is not mounted, and the other has no schema.
        startAgent(SMALL_HISTORY + ARCHIVE + postgres.create("jobs"));
        runJobs(45);
        agent.kill();
        agent.start();
        runJobs(15);
        node.await()
                .untilAsserted(() -> assertThat(node.sh("cgwarden status").text())
                        .contains("60 records for the archive", "60 records for the database"));

        node.sh("mkdir /run/archive").ok();
        node.awaitSuccess("test " + ARCHIVED + " = 60");
        node.sh("cgwarden database init --grant node" + Postgres.AS_ADMIN).ok();
        node.await()
                .until(() -> postgres.sql("jobs", "SELECT count(*) FROM cgwarden.jobs")
                        .equals("60"));

        node.awaitSuccess("test $(cat " + HISTORY + "* | wc -c) -le 65536");
        assertThat(node.sh("cgwarden status").text()).doesNotContain("Lost", "Waiting");
    }

    @Test
    void whatIsLostBeyondTheBoundIsCountedAndLogged() {
        // With the next jobs, these pass 16 times the history's size.
        for (int age = 1; age <= 3; age++) {
            node.write(
                    HISTORY + "." + age,
                    IntStream.range(0, age == 3 ? 100 : 230)
                            .mapToObj(n -> RecordJson.toJson(job("old" + n).record()) + "\n")
                            .collect(Collectors.joining()));
        }
        node.sh("f=%s.1; while [ $(cat %1$s.* | wc -c) -gt 1040000 ]; do sed -i '$d' $f; done".formatted(HISTORY))
                .ok();
        long old = node.sh("cat " + HISTORY + ".* | wc -l").number();
        startAgent(SMALL_HISTORY + ARCHIVE + "metrics.listen = \"127.0.0.1:9617\"");
        String lost = "curl -s 127.0.0.1:9617/metrics | grep -x 'cgwarden_records_lost_total{store=\"archive\"} %s'";
        node.awaitSuccess(lost.formatted("0.0"));

        runJobs(20);

        node.awaitSuccess(lost.formatted("100.0"));
        node.await()
                .untilAsserted(() -> assertThat(node.sh("cgwarden status").text())
                        .contains("Lost: 100 records", (old - 80) + " records for the archive"));
        node.await().until(() -> agent.log().contains("100 records will never reach the archive"));
        node.sh("mkdir /run/archive").ok();
        node.awaitSuccess("test " + ARCHIVED + " = " + (old - 80));
    }

    @Test
    void summariesOfManyNamesLeaveTheAgentAlive() {
        node.addUsers("ada", "bob", "eve");
        node.write(
                "/run/model",
                RecordJson.toJson(job("1").labelled("NAME", null, null).record()));
        node.sh("""
                mkdir -p /var/lib/cgwarden
                awk '{ split($0, part, "NAME"); for (n = 0; n < 50100; n++) printf "%%s%%0250d%%s\\n", part[1], n, part[2] }' \
                  /run/model >%s
                """.formatted(HISTORY)).ok();
        startAgent("history.max-size = 1G, access.trusted = [ada, bob, eve]");
        String summary = "set -o pipefail; cgwarden history --summary --by name --csv"
                + " | awk -F, 'NR > 1 { jobs += $2 } END { print jobs }'";
        Result alone = node.sh(summary).ok();
        node.awaitSuccess("test $(cat /var/lib/cgwarden/history.index.* | wc -c) -gt 18000000");

        List<Running> questions = Stream.of("ada", "ada", "bob", "bob", "eve", "eve", "root", "root")
                .map(user -> node.background(Node.asUser(user, summary)))
                .toList();
        jobs.run("meanwhile", "", "true").ok();

        List<Result> answers = questions.stream().map(Running::result).toList();
        assertThat(agent.process().isDone()).as("the agent has ended").isFalse();
        assertThat(answers).anyMatch(answer -> answer.status() == 0).allSatisfy(answer -> {
            if (answer.status() == 0) {
                assertThat(answer.number()).isBetween(50_100L, 50_101L);
            } else {
                assertThat(answer.err()).contains("busy with other large answers");
            }
        });
        assertThat(alone.number()).isEqualTo(50_100);
        assertThat(alone.err()).contains("count as (others)");
    }

    private void runJobs(int count) {
        node.sh("for n in $(seq %d); do cgwarden run -- true || exit; done".formatted(count))
                .ok();
    }
}
