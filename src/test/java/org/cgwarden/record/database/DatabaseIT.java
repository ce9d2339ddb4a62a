package org.cgwarden.record.database;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Postgres.AS_ADMIN;
import static org.cgwarden.report.SampleJob.job;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Postgres;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.SampleJob;
import org.cgwarden.report.SampleRuns;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Agents write to a real PostgreSQL, and a login node answers from it. Each test has a database of its own. */
@NeedsSandbox
@Tag("long")
class DatabaseIT {
    private static Node node;
    private static Postgres postgres;
    private static int databases;

    private final List<Agent> agents = new ArrayList<>();
    private String name;
    private String setting;

    @BeforeAll
    static void startNode() {
        node = Node.sandbox();
        node.sh("useradd --no-log-init -ou 1001 alice && useradd --no-log-init -ou 1002 bob")
                .ok();
        postgres = new Postgres(node, "-c fsync=off");
    }

    @AfterAll
    static void stopNode() {
        node.close();
    }

    @BeforeEach
    void makeDatabase() {
        name = "jobs" + ++databases;
        setting = postgres.create(name);
        Agent.standard(node).configure(setting);
    }

    @AfterEach
    void stopAgents() {
        agents.forEach(Agent::close);
    }

    private void init() {
        node.sh("cgwarden database init --grant node" + AS_ADMIN).ok();
    }

    /** An agent whose history holds those records already. */
    private Agent start(String host, String settings, List<SampleJob> jobs) {
        Agent agent = Agent.named(node, name + host);
        agents.add(agent);
        agent.configure(settings + "agent.node-name = " + host);
        if (!jobs.isEmpty()) {
            node.write(
                    agent.stateDir() + "/history.jsonl",
                    jobs.stream()
                            .map(job -> RecordJson.toJson(job.record()) + "\n")
                            .collect(Collectors.joining()));
        }
        agent.start();
        return agent;
    }

    private Agent login(String host, String settings) {
        return start(host, settings + "agent.role = login\n", List.of());
    }

    private String sql(String statements) {
        return postgres.sql(name, statements);
    }

    private void awaitAnswer(String query, Object expected) {
        node.await().untilAsserted(() -> assertThat(sql(query)).isEqualTo(expected.toString()));
    }

    private void awaitRecords(int count) {
        awaitAnswer("SELECT count(*) FROM cgwarden.jobs", count);
    }

    private String archive() {
        node.sh("mkdir /run/" + name).ok();
        return "history.archive-dir = \"/run/" + name + "\"\n";
    }

    private void awaitArchived(int count) {
        node.awaitSuccess("test $(cat /run/%s/v1/*/*.jsonl | wc -l) = %d".formatted(name, count));
    }

    private static List<SampleJob> manyJobs(int count) {
        return IntStream.range(0, count)
                .mapToObj(task -> job("9_" + task).startedLater(1000 + 600L * task))
                .toList();
    }

    private static List<SampleJob> variousJobs() {
        List<SampleJob> jobs = new ArrayList<>(List.of(
                job("1").labelled("fit", "physics", "high").from(Scheduler.SLURM, "801"),
                job("2").labelled("fit", "physics", "low").startedLater(1).times("700s", "20s"),
                job("3").of("bob", SampleJob.BOB).queue("long").startedLater(2).killed(Reason.MEMORY_LIMIT),
                job("4").labelled("a\0b\u2400" + "0\\u0000\033[2J\ud800'\"{,}", "NULL", null)
                        .startedLater(3),
                job("5").audited(Reason.CPU_TIME_LIMIT)
                        .startedLater(4)
                        .times("90s", null)
                        .memory(Usage.Memory.UNKNOWN),
                job("8").labelled("fit", null, null)
                        .startedLater(6)
                        .times("100s", null)
                        .withoutWallTime()
                        .memory(Usage.Memory.UNKNOWN),
                job("6").attempt("0").startedLater(5).ended(Verdict.of(Reason.COMPLETED), 3),
                job("6").attempt("1").startedLater(2000).memoryLimit("unlimited", false)));
        jobs.addAll(manyJobs(450));
        jobs.addAll(SampleRuns.ofEveryKind());
        return jobs;
    }

    @Test
    void theThreeStoresGiveTheSameAnswers() {
        init();
        String archive = archive();
        Agent writer = start("n1", setting + archive, variousJobs());
        awaitRecords(variousJobs().size());
        awaitArchived(variousJobs().size());
        Agent database = login("l1", setting);
        Agent files = login("l2", archive);
        SameAnswers.assertSameHistories(writer, files, database);

        // Only a shared store can join a job's nodes.
        writer.sh("cgwarden run --job 77 --user alice -- true").ok();
        start("n2", setting + archive, List.of())
                .sh("cgwarden run --job 77 --user alice -- false")
                .expect(1);
        awaitRecords(variousJobs().size() + 2);
        awaitArchived(variousJobs().size() + 2);
        assertThat(database.report("77").path("nodes")).hasSize(2);
        assertThat(database.as("alice", "cgwarden suggest --name kind39").text())
                .isEqualTo("--memory 1400M --wall-time 10m");
        for (String user : List.of("root", "alice", "bob")) {
            for (String question : List.of(
                    "report 3",
                    "report 4 --json",
                    "report 6",
                    "report 8 --json",
                    "report 9",
                    "report 801",
                    "report 77",
                    "history --csv",
                    "history --failed --json",
                    "history --node n2 --json",
                    "suggest --name kind39",
                    "history --summary")) {
                // When a missing job would show depends on the store.
                String command = "cgwarden " + question + " 2>&1 | sed 's/ is recorded yet: .*//'";
                Result expected = files.as(user, command);
                for (Agent agent : List.of(database, writer)) {
                    assertThat(agent.as(user, command).out())
                            .as("%s: %s", user, question)
                            .isEqualTo(expected.out());
                }
            }
        }
        assertThat(database.as("bob", "cgwarden history --json").json().findValuesAsText("job"))
                .containsExactly("3");
        assertThat(database.as("bob", "cgwarden report 1").expect(125).err()).contains("no job 1 of yours");
        assertThat(sql("SELECT count(record->>'name'), count(*) FILTER (WHERE killed) FROM cgwarden.jobs"))
                .isEqualTo("79|6");
        assertThat(database.report("8").path("wall_seconds").isNull()).isTrue();
        assertThat(sql("SELECT job FROM cgwarden.jobs WHERE wall_seconds IS NULL AND name = 'fit'"))
                .isEqualTo("8");
    }

    @Test
    void crashesInMidBatchLoseAndDoubleNothing() {
        init();
        sql("""
                CREATE TABLE public.gate (job text); GRANT SELECT ON public.gate TO node;
                INSERT INTO public.gate VALUES ('9_300'), ('9_500');
                CREATE FUNCTION public.wait() RETURNS trigger LANGUAGE plpgsql AS
                  $$BEGIN WHILE NEW.job IN (SELECT job FROM public.gate) LOOP PERFORM pg_sleep(0.1); END LOOP; RETURN NEW; END$$;
                CREATE TRIGGER wait BEFORE INSERT ON cgwarden.jobs FOR EACH ROW EXECUTE FUNCTION public.wait();
                ALTER TABLE cgwarden.jobs ADD CHECK (job <> '9_650');
                """);
        String stalled = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        Agent agent = start("n1", setting, manyJobs(700));
        awaitAnswer(stalled, 1);
        awaitRecords(200);

        postgres.crash();
        agent.sh("cgwarden run --job meanwhile -- true").ok();
        assertThat(agent.sh("cgwarden report meanwhile").ok().err()).contains("records may be missing");
        postgres.start();
        sql("DELETE FROM public.gate WHERE job = '9_300'");
        awaitRecords(400);
        awaitAnswer(stalled, 1);

        agent.kill();
        // As if the agent had also died between a commit and the saving of its cursor.
        node.sh("rm " + agent.stateDir() + "/database.cursor").ok();
        sql("DELETE FROM public.gate");
        agent.start();
        awaitAnswer("SELECT count(*), count(DISTINCT job) FROM cgwarden.jobs", "700|700");
        awaitAnswer("SELECT count(*) FROM pg_stat_activity WHERE usename = 'node'", 0);
        assertThat(agent.log())
                .contains("records wait in the history", "does not take the record of job 9_650")
                .doesNotContain(Postgres.PASSWORD);
        assertThat(agent.sh("cgwarden status").text())
                .contains("Set aside: 1 record")
                .doesNotContain("Lost");

        // A database from an older backup gets what it lacks.
        sql("DELETE FROM cgwarden.jobs WHERE ended > '2026-03-03'");
        agent.sh("cgwarden run --job afterwards -- true").ok();
        awaitRecords(701);

        // The refused record outlives the history and the agent, and goes in once the admin allows it.
        agent.kill();
        node.sh("rm " + agent.stateDir() + "/history.jsonl*").ok();
        agent.start();
        node.await().until(() -> agent.sh("cgwarden status").text().contains("Set aside: 1 record"));
        agent.kill();
        sql("ALTER TABLE cgwarden.jobs DROP CONSTRAINT jobs_job_check");
        agent.start();
        awaitAnswer("SELECT count(*), count(*) FILTER (WHERE job = '9_650') FROM cgwarden.jobs", "702|1");
        node.await().until(() -> !agent.sh("cgwarden status").text().contains("Set aside"));
    }

    @Test
    void aLoginNodeShowsRunningJobsAndRunsNone() {
        init();
        Agent compute = start("n1", setting, List.of());
        compute.sh("cgwarden start --job 5 --user alice").ok();
        String cgroups = "find /sys/fs/cgroup -type d | sort";
        String before = node.sh(cgroups).text();
        Agent login = login("l1", setting);
        assertThat(login.sh("cgwarden run -- true").expect(125).err()).contains("login node");
        assertThat(login.sh("cgwarden start --job 6").expect(125).err()).contains("login node");
        assertThat(node.sh(cgroups).lines())
                .filteredOn(path -> !path.contains("/agent."))
                .isSubsetOf(before.lines().toList());

        awaitAnswer("SELECT job FROM cgwarden.running", 5);
        assertThat(login.as("alice", "cgwarden report 5").text())
                .contains("job 5 has run for", "The figures are as of 2");
        assertThat(login.report("5").path("as_of").asText()).endsWith("Z");
        assertThat(login.as("alice", "cgwarden report").text()).contains("job 5 has run for");
        assertThat(login.as("bob", "cgwarden report 5").expect(125).err()).contains("within 20 s of its start");
        assertThat(login.as("bob", "cgwarden report").expect(125).err()).contains("no job of yours");
        assertThat(login.sh("cgwarden history --json").json()).isEmpty();

        compute.kill();
        sql("UPDATE cgwarden.running SET as_of = now() - interval '11 min'");
        assertThat(login.report("5").path("state").asText()).isEqualTo("silent");
        assertThat(login.as("alice", "cgwarden report 5").text())
                .contains("n1 has stopped telling")
                .doesNotContain("has run for");

        compute.start();
        compute.sh("cgwarden end --job 5").ok();
        awaitRecords(1);
        assertThat(login.report("5").path("state").asText()).isEqualTo("ended");
        assertThat(login.report("5").has("as_of")).isFalse();
        assertThat(sql("SELECT count(*) FROM cgwarden.running")).isEqualTo("0");

        node.sh("kill -STOP " + postgres.pid()).ok();
        try {
            assertThat(login.as("alice", "cgwarden history").expect(125).err()).contains("it does not answer");
            compute.sh("cgwarden run --job 7 -- true").ok();
        } finally {
            node.sh("kill -CONT " + postgres.pid()).ok();
        }
        awaitRecords(2);

        sql("""
                INSERT INTO cgwarden.jobs SELECT copy.* FROM cgwarden.jobs, generate_series(1, 2100) AS n,
                  json_populate_record(jobs, json_build_object('key', lpad(n::text, 16, '0'), 'name', n)) AS copy
                WHERE jobs.job = '5'
                """);
        assertThat(login.sh("cgwarden history --summary --by name --json").json())
                .hasSize(2101);
        assertThat(login.stop().status()).isZero();
    }

    @Test
    void aWrongSetUpIsExplained() {
        assertThat(refusal("cgwarden history")).contains("run cgwarden database init");
        assertThat(refusal("cgwarden database init")).contains("permission denied", "--database-user");
        init();
        assertThat(node.sh("cgwarden database init" + AS_ADMIN).text()).contains("up to date");
        assertThat(refusal("cgwarden prune --before 1d")).contains("permission denied");
        assertThat(node.as("alice", "cgwarden history").expect(125).err()).contains("only root can read the database");

        node.sh("install -m 640 " + Postgres.PASSWORD_FILE + " /run/open").ok();
        assertThat(refusal("cgwarden database init --password-file /run/open")).contains("mode 600");

        sql("UPDATE cgwarden.meta SET version = 2");
        assertThat(refusal("cgwarden report 1")).contains("version 2", "upgrade cgwarden");
    }

    @Test
    void checkWarnsOfWhatKeepsAnAgentFromTheDatabase() {
        assertThat(node.sh("cgwarden check").text()).contains("warning  history.database: ", "no schema yet");
        node.sh("cgwarden database init" + AS_ADMIN).ok();
        sql("GRANT USAGE ON SCHEMA cgwarden TO node; GRANT SELECT ON ALL TABLES IN SCHEMA cgwarden TO node");
        assertThat(node.sh("cgwarden check").text()).contains("lacks a right", "database init --grant");

        Agent login = login("login", setting.replace(Postgres.PASSWORD_FILE, "/run/own"));
        node.sh("install -m 644 " + Postgres.PASSWORD_FILE + " /run/own").ok();
        assertThat(login.sh("cgwarden check").text()).contains("mode 600");
        assertThat(login.as("alice", "cgwarden history").err())
                .contains("ask an admin")
                .doesNotContain("mode 600");
        assertThat(login.sh("chmod 600 /run/own; cgwarden check").text()).doesNotContain("warning");
        assertThat(login.sh("echo wrong >/run/own; cgwarden check").text()).contains("authentication failed");
        login.configure(setting.replace("127.0.0.1", "127.0.0.1:5433") + "agent.role = login");
        assertThat(login.sh("cgwarden check").text()).contains("127.0.0.1:5433 refused");
        assertThat(login.sh("cgwarden check --no-host").text())
                .doesNotContain("warning")
                .containsPattern("skipped .*users.*the database");
    }

    private static String refusal(String command) {
        String message = node.sh(command).expect(125).err();
        assertThat(message).hasLineCount(1).doesNotContain(Postgres.PASSWORD);
        return message;
    }

    @Test
    void anArchiveIsImportedAndEachStoreIsPrunedForGood() {
        init();
        String archive = archive();
        Agent agent = start("n1", archive, manyJobs(300));
        awaitArchived(300);
        String driver = "jcmd %d VM.class_hierarchy | grep -c org.postgresql";
        assertThat(node.sh(driver.formatted(agent.process().pid())).out()).isEqualTo("0\n");
        agent.kill();
        Agent.standard(node).configure(setting + archive);

        assertThat(node.sh("on-terminal '' cgwarden database import").text())
                .contains("importing: ", "Imported 300 records");
        assertThat(node.sh("cgwarden database import").text())
                .startsWith("Imported 0 records")
                .contains("300 more");

        String prune = "TZ=UTC cgwarden prune --before 2026-03-02";
        assertThat(refusal(prune)).contains("add --archive or --database");
        assertThat(node.sh(prune + " --database --dry-run").text()).startsWith("Would remove 71 records");
        awaitRecords(300);
        assertThat(node.sh(prune + " --database" + AS_ADMIN).text())
                .startsWith("Removed 71 records")
                .contains(name);
        awaitArchived(300);
        assertThat(node.sh(prune + " --archive").text()).startsWith("Removed 71 records");

        node.sh("rm " + agent.stateDir() + "/archive.cursor").ok();
        agent.configure(setting + archive + "agent.node-name = n1");
        agent.start();
        agent.sh("cgwarden run --job new -- true").ok();
        awaitAnswer("SELECT count(*), count(*) FILTER (WHERE job = 'new') FROM cgwarden.jobs", "230|1");
        node.awaitSuccess("grep -q '\"job\":\"new\"' /run/" + name + "/v1/n1/0.jsonl");
        awaitArchived(230);
        assertThat(node.sh(driver.formatted(agent.process().pid())).number()).isPositive();
        assertThat(node.as("alice", "cgwarden report 9").text()).contains("229 tasks");
    }

    @Test
    void troublesOfTheServersOwnMakeRecordsWaitWhateverTheirState() {
        init();
        // The first is what a server says before a wraparound. The others come from a site's own changes to the table.
        sql("""
                CREATE FUNCTION public.stop() RETURNS trigger LANGUAGE plpgsql AS
                  $$BEGIN RAISE 'not accepting commands' USING ERRCODE = '54000'; END$$;
                CREATE TRIGGER stop BEFORE INSERT ON cgwarden.jobs EXECUTE FUNCTION public.stop();
                CREATE SEQUENCE public.spent MAXVALUE 2; GRANT ALL ON public.spent TO node; SELECT setval('spent', 2);
                ALTER TABLE cgwarden.jobs ADD serial bigint DEFAULT nextval('public.spent'), ADD site text NOT NULL;
                """);
        Agent agent = start("n1", setting, manyJobs(3));
        for (List<String> trouble : List.of(
                List.of("not accepting commands", "DROP TRIGGER stop ON cgwarden.jobs"),
                List.of("reached maximum value", "ALTER TABLE cgwarden.jobs DROP serial"),
                List.of("violates not-null", "ALTER TABLE cgwarden.jobs DROP site"))) {
            node.await()
                    .untilAsserted(() -> assertThat(agent.log()).containsPattern(trouble.get(0) + ".*records wait"));
            assertThat(agent.sh("cgwarden status").text())
                    .contains("Waiting: 3 records")
                    .doesNotContain("Lost", "Set aside");
            sql(trouble.get(1));
        }
        awaitRecords(3);
    }

    @Test
    void aNodeInAnyZoneSharesOnePooledConnectionOverTls() {
        Running pooler = postgres.startPooler();
        String tls = name + "?sslmode=verify-full&sslrootcert=" + Postgres.CERTIFICATE;
        String pooled = setting.replace("127.0.0.1/" + name, "localhost:6432/" + tls);
        Agent.standard(node).configure(pooled);
        init();
        Agent agent = Agent.named(node, name);
        agents.add(agent);
        agent.configure(pooled);
        // Java knows this zone, nine hours east, and PostgreSQL does not.
        agent.start("env TZ=JST LC_ALL=tr_TR.UTF-8");
        agent.sh("cgwarden run --job 1 --user alice -- true").ok();
        awaitRecords(1);
        String backends =
                "SELECT pid, state FROM pg_stat_activity WHERE usename = 'node' AND datname = current_database()";
        node.await().until(() -> sql(backends).matches("[0-9]+\\|idle"));
        String first = sql(backends);

        agent.sh("cgwarden run --job 2 --user alice -- true").ok();
        awaitRecords(2);
        for (String question : List.of("history", "history --summary", "report 2")) {
            assertThat(agent.as("alice", "cgwarden " + question).ok().err()).isEmpty();
        }
        awaitAnswer(backends, first);
        assertThat(node.read(Postgres.POOLER_LOG)).contains("tls=TLS").doesNotContain("was not ready", "unclean");
        String local =
                sql("SELECT to_char(ended AT TIME ZONE 'Asia/Tokyo', 'HH24:MI') FROM cgwarden.jobs WHERE job = '1'");
        assertThat(agent.sh("cgwarden history --job 1").text()).contains(local);

        Agent.standard(node).configure(pooled.replace("localhost", "127.0.0.1"));
        assertThat(refusal("cgwarden history")).contains("could not be verified");
        pooler.signal("KILL");
    }
}
