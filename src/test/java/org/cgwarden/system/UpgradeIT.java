package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Lists;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.cgwarden.harness.FakeSlurm;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Postgres;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Running;
import org.cgwarden.model.job.Warning;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Today's agent takes over from the files that each earlier release wrote. Never change those samples. */
@Tag("long")
class UpgradeIT extends OnFreshNode {
    static final List<String> RELEASES = List.of("0.1.0", "0.2.0");

    private static final String STATE = "/var/lib/cgwarden";
    private static final String HISTORY = STATE + "/history.jsonl";

    /** Those of the samples, but for the CPU time: only a sample can have told an agent of its 1 s. */
    private static final String LIMITS = "--memory 32M --wall-time 1h --pids 50";

    private static final String WAIT = "mkfifo /run/trigger-%1$s; echo $$ ready; read -r </run/trigger-%1$s; %2$s";
    private static final Pattern HEX_ID = Pattern.compile("\"([0-9a-f]{16})\"");

    /** For each job's key, the state that the release would have left. */
    private final Map<String, JsonNode> released = new HashMap<>();

    private String samples;

    private void upgradeFrom(String release) {
        samples = Node.quote(Project.RESOURCES.resolve("records/" + release).toString());
    }

    @ParameterizedTest
    @FieldSource("RELEASES")
    void runningJobsKeepTheirLimitsAndTheirLaunchersGetTheRightStatus(String release) {
        upgradeFrom(release);
        startAgent("");
        Map<String, Running> launchers = Map.of(
                "run-fine", run("run-fine", "under-run", "exit 7"),
                "run-cpu", run("run-cpu", "under-run", "burn 20"),
                "run-memory", run("run-memory", "under-run", "hold 64 0; sleep 3600"),
                "exec-fine", exec("exec-fine", "under-exec", "exit 7"),
                "exec-cpu", exec("exec-cpu", "under-exec", "burn 20"),
                "exec-memory", exec("exec-memory", "under-exec", "hold 64 0; sleep 3600"));

        upgrade();

        for (String id : launchers.keySet()) {
            JobReport job = jobs.report(id).expectRunning();
            JsonNode sample = withNoIdleLimits(released.get(job.text("key")).path("record"));
            for (String field : List.of("cpus", "limits", "limit_sources", "started", "warnings")) {
                assertThat(job.json().get(field)).as(field).isEqualTo(sample.get(field));
            }
        }
        launchers.keySet().forEach(this::trigger);
        for (String kind : List.of("run", "exec")) {
            assertThat(launchers.get(kind + "-fine").result().expect(7).err()).isEmpty();
            assertThat(killLine(launchers.get(kind + "-cpu").result())).contains("CPU time limit of 1 s");
            assertThat(killLine(launchers.get(kind + "-memory").result())).contains("memory limit of 32 MiB");
        }
        List.of("exec-fine", "exec-cpu", "exec-memory").forEach(jobs::end);
        expectOnly(
                "run-fine completed 7",
                "run-cpu cpu-time-limit 137",
                "run-memory memory-limit 137",
                "exec-fine completed 7",
                "exec-cpu cpu-time-limit 137",
                "exec-memory memory-limit 137");
    }

    @ParameterizedTest
    @FieldSource("RELEASES")
    void jobsThatWereEndingAreFinishedWithOneRecordEach(String release) {
        upgradeFrom(release);
        startAgent("");
        Running closed = exec("awaiting-epilog", "awaiting-epilog", "hold 64 0");
        trigger("awaiting-epilog");
        closed.result().expect(137);
        node.awaitSuccess("grep awaiting-epilog " + HISTORY);
        node.sh("mount --bind -o ro %1$s %1$s".formatted(HISTORY)).ok();
        Running unrecorded = run("awaiting-record", "awaiting-record", "exit 3");
        trigger("awaiting-record");
        unrecorded.result().expect(3);
        jobs.awaitNoCgroups("awaiting-*");
        Running dying = run("being-killed", "being-killed", "true");

        agent.kill();
        node.sh("umount " + HISTORY).ok();
        upgrade();

        assertThat(killLine(dying.result())).contains("being-killed", "by root");
        assertThat(killLine(jobs.exec("awaiting-epilog", "true"))).contains("memory limit of 32 MiB");
        jobs.end("awaiting-epilog").expectEnded("memory-limit");
        expectOnly("awaiting-epilog memory-limit 137", "awaiting-record completed 3", "being-killed killed 137");
    }

    @ParameterizedTest
    @FieldSource("RELEASES")
    void theReleasedHistoryAndArchiveOpenWholeAndGrowOn(String release) {
        upgradeFrom(release);
        node.sh("""
                set -e
                useradd --non-unique --uid 1501 --no-create-home ada
                cp -R %1$s/archive /run/archive
                (cd /run/archive/v1/n1; chmod 711 .; chmod 600 index; for f in *.jsonl; do chown ${f%%.*} $f; chmod 400 $f; done)
                install -D -m 600 -t %2$s %1$s/history.jsonl %1$s/archive.cursor
                """.formatted(samples, STATE)).ok();
        agent.configure("history.archive-dir = /run/archive, agent.node-name = n1");
        List<JsonNode> written = Lists.newArrayList(
                node.sh("echo \"[$(paste -sd, " + HISTORY + ")]\"").json());
        assertThat(written).hasSize(12);

        // With no agent, an owner has only the archive.
        List<JsonNode> adas = written.stream()
                .filter(job -> job.path("user").asText().equals("ada"))
                .toList();
        expectWhole(node.as("ada", "cgwarden history --json").json(), adas);
        agent.start();
        expectWhole(node.sh("cgwarden history --local --json").json(), written);

        jobs.run("new", "--user ada", "true").ok();
        node.awaitSuccess("grep '\"job\":\"new\"' /run/archive/v1/n1/*.jsonl");
        assertThat(node.sh("cat /run/archive/v1/n1/*.jsonl").lines()).hasSize(written.size() + 1);
        agent.stop();
        node.sh("rm " + HISTORY).ok();
        // Root finds a job through the index.
        jobs.report("3").expectEnded("cpu-time-limit");
        jobs.report("new").expectEnded("completed");
    }

    @Test
    void aWatchedJobStaysInSlurmsCgroupsAndIsStillCounted() {
        needsCgroupV1("the sample of a watched job");
        upgradeFrom("0.2.0");
        node.sh("useradd --non-unique --uid 1501 --no-create-home ada").ok();
        FakeSlurm slurm = new FakeSlurm(node);
        startAgent(FakeSlurm.SETTING);
        node.sh(FakeSlurm.prolog("601", "ada")).ok();
        long task = slurm.startTask("601", "ada");
        node.as("ada", FakeSlurm.taskProlog("601", task)).ok();
        String cgroups = node.read("/proc/" + task + "/cgroup");
        JsonNode sample = withNoIdleLimits(releasedState("601", "watched-job").path("record"));

        upgrade();

        JobReport job = jobs.report("601").expectRunning();
        for (String field : List.of("watched", "attempt", "limits", "limit_sources", "started")) {
            assertThat(job.json().get(field)).as(field).isEqualTo(sample.get(field));
        }
        assertThat(node.read("/proc/" + task + "/cgroup")).isEqualTo(cgroups);
        assertThat(jobs.isAlive(task)).isTrue();
        node.sh("echo $$ >/sys/fs/cgroup/memory/fake-slurm/job_601/step_0/cgroup.procs; hold 40 0")
                .ok();
        assertThat(jobs.end("601").mebibytes("memory_peak_bytes")).isGreaterThan(40);
        node.awaitSuccess("test $(wc -l <" + HISTORY + ") = 1");
    }

    @Test
    void theReleasedDatabaseOpensWholeAndTakesAnUnknownWallTime() {
        upgradeFrom("0.2.0");
        Postgres postgres = new Postgres(node, "-c fsync=off");
        String setting = postgres.create("jobs");
        node.sh(postgres.psql("jobs") + " <" + samples + "/database.sql").ok();
        agent.configure(setting + "agent.node-name = n1");
        List<JsonNode> written = Lists.newArrayList(
                node.sh("jq -s . " + samples + "/history.jsonl").json());

        expectWhole(node.sh("cgwarden history --json").json(), written);
        assertThat(node.sh("cgwarden report 601 --json").json().path("watched").asBoolean())
                .isTrue();
        JsonNode summary = node.sh("cat " + samples + "/summary.json").json();
        assertThat(node.sh("cgwarden history --summary --json").json().findValues("jobs"))
                .isEqualTo(summary.findValues("jobs"));

        node.sh("install -D -m 600 -t %2$s %1$s/history.jsonl %1$s/database.cursor".formatted(samples, STATE))
                .ok();
        String walls =
                "SELECT job, wall_seconds, suspended_seconds, gpu_count FROM cgwarden.jobs WHERE job LIKE 'unseen%' ORDER BY job";
        recordWithNoWallTime("unseen1");
        node.await().untilAsserted(() -> assertThat(postgres.sql("jobs", walls)).isEqualTo("unseen1|0|0|0"));
        agent.stop();
        node.sh("mv %1$s %1$s.away".formatted(HISTORY)).ok();
        assertThat(jobs.report("unseen1").isNull("wall_seconds")).isTrue();

        node.sh("cgwarden database init" + Postgres.AS_ADMIN).ok();
        recordWithNoWallTime("unseen2");
        node.await().untilAsserted(() -> assertThat(postgres.sql("jobs", walls)).isEqualTo("unseen1|||\nunseen2|||"));
        assertThat(
                        postgres.sql(
                                "jobs",
                                "SELECT count(*), count(wall_seconds), count(suspended_seconds), (SELECT version FROM cgwarden.meta) FROM cgwarden.jobs"))
                .isEqualTo("14|12|12|1");
    }

    private void recordWithNoWallTime(String id) {
        SampleJob job = SampleJob.job(id).withoutWallTime().suspendedUnseen().warned(Warning.GPUS_UNKNOWN);
        node.sh("cat >>" + HISTORY, RecordJson.toJson(job.record()) + "\n").ok();
        agent.start();
    }

    /** A later release may add fields. */
    private static void expectWhole(JsonNode listed, List<JsonNode> written) {
        assertThat(listed).hasSameSizeAs(written);
        for (int n = 0; n < written.size(); n++) {
            expectAllOf(written.get(n), listed.get(n), "record " + n);
        }
    }

    private static void expectAllOf(JsonNode old, JsonNode now, String where) {
        if (old.isObject()) {
            old.properties()
                    .forEach(field ->
                            expectAllOf(field.getValue(), now.path(field.getKey()), where + "/" + field.getKey()));
        } else if (old.isArray()) {
            assertThat(now).as(where).hasSameSizeAs(old);
            for (int n = 0; n < old.size(); n++) {
                expectAllOf(old.get(n), now.path(n), where + "/" + n);
            }
        } else {
            assertThat(now).as(where).isEqualTo(old);
        }
    }

    /** Under the released launcher. */
    private Running run(String id, String sample, String script) {
        return launch(id, sample, "speak run --job " + id + " " + LIMITS, script);
    }

    private Running exec(String id, String sample, String script) {
        jobs.start(id, LIMITS);
        return launch(id, sample, "cgwarden exec --job " + id, script);
    }

    /** Leaves the script waiting for its trigger. */
    private Running launch(String id, String sample, String launcherCommand, String script) {
        Running launcher = node.background("exec " + launcherCommand + " -- " + bash(WAIT.formatted(id, script)))
                .awaitOutput("ready");
        long child = Long.parseLong(launcher.soFar().out().replace("ready", "").strip());
        ObjectNode state = releasedState(id, sample);
        ObjectNode command = state.withObject("/commands/0");
        command.put("id", requestId(state.at("/record/key").asText()));
        identify(command.withObject("/launcher"), launcher.pid());
        identify(command.withObject("/child"), child);
        return launcher;
    }

    /** Fills in the sample with what differs from run to run. */
    private ObjectNode releasedState(String id, String sample) {
        JobReport job = jobs.report(id);
        ObjectNode state = (ObjectNode) node.sh("sed 's/%s/%s/g' %s/jobs/%1$s.json".formatted(sample, id, samples))
                .json();
        ObjectNode record = state.withObject("/record");
        List.of("key", "cpus", "started")
                .forEach(field -> record.set(field, job.json().get(field)));
        if (record.hasNonNull("ended")) {
            record.put("ended", node.sh("date -u +%FT%T.%NZ").text());
        }
        state.put("boot_id", node.read("/proc/sys/kernel/random/boot_id").strip());
        state.put("started_at_nanos", System.nanoTime() - (long) (job.number("wall_seconds") * 1e9));
        if (state.has("revision")) {
            state.put("revision", state.path("started_at_nanos").asLong() + 1);
        }
        released.put(job.text("key"), state);
        return state;
    }

    /** The launcher chose it, and only the job's state shows it. */
    private String requestId(String key) {
        return node.await()
                .until(
                        () -> HEX_ID.matcher(node.read(stateFile(key)))
                                .results()
                                .map(found -> found.group(1))
                                .filter(found -> !found.equals(key))
                                .toList(),
                        found -> found.size() == 1)
                .get(0);
    }

    private void identify(ObjectNode process, long pid) {
        process.put("pid", pid);
        process.put(
                "start_ticks", node.sh("cut -d' ' -f22 /proc/" + pid + "/stat").number());
    }

    /** Kills the agent, and starts the next on the release's files alone. The release padded each to a page. */
    private void upgrade() {
        agent.close();
        node.sh("rm " + STATE + "/jobs/*").ok();
        released.forEach((key, state) -> node.write(stateFile(key), "%-4096s".formatted(state + "\n")));
        String subtree = node.sh("cat " + samples + "/cgroups.json").ok().out();
        // The sample names one layout of hierarchies.
        if (node.exists("/sys/fs/cgroup/unified") && !node.exists("/sys/fs/cgroup/cpu,cpuacct")) {
            node.write(STATE + "/cgroups.json", "%-4096s".formatted(subtree));
        }
        agent.start();
    }

    /** Each outcome is a job, its reason and its status. */
    private void expectOnly(String... outcomes) {
        jobs.awaitNoCgroups("*");
        node.awaitSuccess("test -z \"$(ls " + STATE + "/jobs)\"");
        assertThat(jobs.listed("history"))
                .map(job -> String.join(" ", job.text("job"), job.text("reason"), job.text("exit_status")))
                .containsExactlyInAnyOrder(outcomes);
        assertThat(node.read(HISTORY).lines()).hasSameSizeAs(outcomes);
    }

    private static String stateFile(String key) {
        return STATE + "/jobs/" + key + ".json";
    }

    /** An earlier release had no such limits, so its jobs get none. */
    private static JsonNode withNoIdleLimits(JsonNode record) {
        ObjectNode whole = record.deepCopy();
        for (String key : List.of("idle_seconds", "gpu_idle_seconds")) {
            whole.withObjectProperty("limits").putNull(key);
            whole.withObjectProperty("limit_sources").put(key, "the built-in default");
        }
        return whole;
    }
}
