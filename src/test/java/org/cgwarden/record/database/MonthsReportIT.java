package org.cgwarden.record.database;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.Manual;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Postgres;
import org.cgwarden.harness.Result;
import org.cgwarden.model.job.Reason;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two nodes write to an archive and a real PostgreSQL, and every agent gives the same summary. */
@NeedsSandbox
@Tag("long")
class MonthsReportIT {
    /** From the samples' start to the midnight at which April begins in Berlin, which is on summer time by then. */
    private static final long APRIL = Duration.between(SampleJob.START, Instant.parse("2026-03-31T22:00:00Z"))
            .toSeconds();

    private static final List<Agent> AGENTS = new ArrayList<>();

    private static Node node;
    private static Agent compute;
    private static Agent files;
    private static Agent database;
    private static Postgres postgres;

    @BeforeAll
    static void startCluster() {
        node = Node.sandbox();
        node.sh("useradd --no-log-init -ou 1001 alice && useradd --no-log-init -ou 1002 bob && mkdir /run/archive")
                .ok();
        postgres = new Postgres(node, "-c fsync=off");
        String server = postgres.create("jobs");
        String archive = "history.archive-dir = \"/run/archive\"\n";
        Agent.standard(node).configure(server);
        node.sh("cgwarden database init --grant node" + Postgres.AS_ADMIN).ok();
        compute = start(
                "n1",
                server + archive,
                hour("wide").killed(Reason.MEMORY_LIMIT).usingGpus(false, 0.25, 0.0),
                hour("requeued").attempt("0"),
                hour("reused"),
                hour("march").startedLater(APRIL - 3601).usingGpus(true, 0.5),
                hour("across").startedLater(APRIL - 3602));
        start(
                "n2",
                server + archive,
                hour("wide").startedLater(2).killed(Reason.KILLED).usingGpus(false, 0.5, null),
                hour("requeued").attempt("1").startedLater(5),
                hour("reused").startedLater(86_400),
                hour("across").startedLater(APRIL - 3600),
                job("odd")
                        .of("bob", SampleJob.BOB)
                        .labelled("a\0b\ud800'", null, null)
                        .usingGpus(false, 0.5)
                        .withoutWallTime());
        database = start("l1", server + "agent.role = login\n");
        files = start("l2", archive + "agent.role = login\n");
        node.await()
                .until(() -> postgres.sql("jobs", "SELECT count(*) FROM cgwarden.jobs")
                        .equals("10"));
        node.awaitSuccess("test $(cat /run/archive/v1/*/*.jsonl | wc -l) = 10");
    }

    @AfterAll
    static void stopCluster() {
        AGENTS.forEach(Agent::close);
        node.close();
    }

    private static SampleJob hour(String id) {
        return job(id).times("1h", "30m").labelled("fit", "physics", "low");
    }

    private static Agent start(String host, String settings, SampleJob... jobs) {
        Agent agent = Agent.named(node, host);
        AGENTS.add(agent);
        agent.configure(settings + "agent.node-name = " + host);
        if (jobs.length > 0) {
            node.write(
                    agent.stateDir() + "/history.jsonl",
                    Stream.of(jobs)
                            .map(job -> RecordJson.toJson(job.on(host).record()) + "\n")
                            .collect(Collectors.joining()));
        }
        agent.start("env TZ=Europe/Berlin");
        return agent;
    }

    private static JsonNode summary(Agent agent, String options) {
        Result answer = agent.sh("cgwarden history --summary --json " + options);
        assertThat(answer.err()).isEmpty();
        return answer.json();
    }

    @Test
    void aJobCountsOnceInEachGroupAndOnceInTheTotal() {
        JsonNode months = summary(database, "--user alice --by account,month");
        assertThat(months.findValuesAsText("month")).containsExactly("2026-03", "2026-04");
        assertThat(months.findValuesAsText("jobs")).containsExactly("8", "1");
        assertThat(months.findValuesAsText("distinct_jobs")).containsExactly("7", "1");
        assertThat(months.findValuesAsText("killed")).containsExactly("2", "0");
        assertThat(months.findValuesAsText("distinct_killed")).containsExactly("1", "0");
        assertThat(months.findValuesAsText("gpu_hours")).containsExactly("5.0", "0.0");
        assertThat(months.findValuesAsText("idle_gpu_hours")).containsExactly("2.25", "0.0");
        assertThat(database.as("alice", "cgwarden history --summary --by node").text())
                .containsPattern("n1 +5 +1 ")
                .containsPattern("n2 +4 +1 ")
                .containsPattern("TOTAL +7 +1 +9 ");
    }

    @Test
    void theManualsQueryRunsAndTheManualNamesEveryColumn() {
        String inMarch = Manual.example("cgwarden-database.7", "sql").replace("now()", "date '2026-03-01'");
        String columns = "SELECT column_name FROM information_schema.columns WHERE table_name = 'jobs'";

        assertThat(postgres.sql("jobs", inMarch)).containsPattern("\\|[0-9.]+\\|[0-9.]+");
        assertThat(postgres.sql("jobs", columns).lines())
                .isNotEmpty()
                .allSatisfy(
                        column -> assertThat(Manual.text("cgwarden-database.7")).contains("`" + column + "`"));
    }

    @Test
    void theStoresGiveTheSameAnswers() {
        for (String options :
                List.of("", "--by account,month", "--by day,node,qos", "--by queue --node n2", "--failed")) {
            for (Agent agent : List.of(database, compute)) {
                SameAnswers.assertSameSums(summary(agent, options), summary(files, options));
                String table = "cgwarden history --summary " + options;
                assertThat(agent.as("alice", table).text())
                        .isEqualTo(files.as("alice", table).text());
            }
        }
    }

    @Test
    void runningJobsCountOnEveryNode() {
        for (Agent agent : AGENTS.subList(0, 2)) {
            agent.sh("cgwarden start --job 5 --user bob --queue now").ok();
        }
        node.await()
                .until(() -> postgres.sql("jobs", "SELECT count(*) FROM cgwarden.running")
                        .equals("2"));

        for (Agent agent : List.of(database, compute)) {
            Result ended = agent.sh("cgwarden history --summary --json --queue now");
            assertThat(ended.json()).isEmpty();
            assertThat(ended.err()).contains("for jobs that still run");
            JsonNode running = summary(agent, "--running --queue now --since 1h");
            assertThat(running.findValuesAsText("jobs")).containsExactly("2");
            assertThat(running.findValuesAsText("distinct_jobs")).containsExactly("1");
            assertThat(agent.as("alice", "cgwarden history --summary --running").text())
                    .contains("alice")
                    .doesNotContain("bob");
        }
    }

    @Test
    void aTableFillsTheTerminalWithAndWithoutAnAgent() {
        Agent stopped = Agent.named(node, "stopped");
        stopped.configure("history.archive-dir = \"/run/archive\"");
        String summary = "script -qec 'stty cols %d; NO_COLOR=1 cgwarden history --summary' /dev/null";
        for (Agent agent : List.of(database, stopped)) {
            assertThat(agent.sh(summary.formatted(150)).text()).contains(" GPU-HOURS ", " MEM-GIB-HOURS ");
            assertThat(agent.sh(summary.formatted(60)).text())
                    .contains("IDLE-GPU-H")
                    .doesNotContain(" GPU-H ", "KILLED");
        }
    }
}
