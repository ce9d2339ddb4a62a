package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.StandInGpus;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A real Prometheus, with the shipped files, watches a real agent. */
@NeedsSandbox
@Tag("long")
class MonitoringIT {
    private static final String SHIPPED = Node.TREE + "/conf/prometheus";
    private static final String SETTINGS =
            "metrics.listen = \"127.0.0.1:9306\"\ngpus.source = allocate\nhistory.archive-dir = /run/archive\n"
                    + StandInGpus.DEVICES;
    private static final String FAKE_DRIVER = "env LD_LIBRARY_PATH=/run/fake-nvml";
    private static final String AS_A_PROLOG = ". " + Node.TREE + "/conf/hooks.bash; for_job lsf 77; ";

    private static Node node;
    private static Agent agent;
    private static Jobs jobs;

    @BeforeAll
    static void startNode() {
        node = Node.sandbox();
        node.addUsers("alice");
        node.sh("mkdir /run/archive").ok();
        node.sh(StandInGpus.MAKE
                        + "; mkdir /run/fake-nvml && cd /run/fake-nvml && echo 80 3000 >0 && echo 0 0 >1 && ln -s "
                        + Node.WORKLOADS + "/fake-nvml.so libnvidia-ml.so.1")
                .ok();
        node.background("""
                cd %s && cp %s/*.yml . &&
                sed -i 's/: 30s/: 1s/; s/targets: .*/targets: ["127.0.0.1:9306"]/' scrape.yml &&
                exec prometheus --config.file=scrape.yml --storage.tsdb.path=tsdb --web.listen-address=127.0.0.1:9090
                """.formatted(Node.SCRATCH, SHIPPED));
        agent = Agent.standard(node);
        agent.configure(SETTINGS);
        agent.start(FAKE_DRIVER);
        jobs = new Jobs(node, agent);
        jobs.startSleeper(
                "4711",
                "--user alice --account $'a\"}\\\\\\n\\e[1m' --queue short --gpus 1 --memory 64M --wall-time 1h");
        await("up", 1);
    }

    @AfterAll
    static void stopNode() {
        node.close();
    }

    @Test
    void everyQueryOfTheDashboardFindsData() throws IOException {
        JsonNode dashboard = new ObjectMapper().readTree(node.read(SHIPPED + "/dashboard.json"));
        List<String> queries = new ArrayList<>(dashboard.findValuesAsText("expr"));
        dashboard.get("templating").findValuesAsText("query").stream()
                .filter(query -> query.startsWith("label_values"))
                .forEach(query -> queries.add(query.replaceFirst("label_values\\((.*)}, (\\w+)\\)", "$1,$2!=''}")));

        assertThat(queries).hasSizeGreaterThan(20);
        queries.stream()
                .map(query -> query.replace("$cluster", "mycluster")
                        .replace("$instance", ".*")
                        .replace("$__rate_interval", "1m"))
                .forEach(MonitoringIT::awaitData);
    }

    @Test
    void everySeriesThatAnAlertSelectsExists() {
        List<String> selectors = Pattern.compile("\\b(cgwarden_\\w+|up(?=\\{))(\\{[^}]*})?")
                .matcher(node.read(SHIPPED + "/alerts.yml"))
                .results()
                .map(MatchResult::group)
                .distinct()
                .toList();

        assertThat(selectors).hasSizeGreaterThan(10);
        selectors.forEach(MonitoringIT::awaitData);
    }

    @Test
    void jobstatsFindsAJobAndItsGpu() {
        String job = "max_over_time(%s{cluster='mycluster',jobid='4711',step='',task=''}[60s])";
        String gpu = "%s_over_time((nvidia_gpu_%s{cluster='mycluster'} and nvidia_gpu_jobId == 4711)[60s:])";

        await(job.formatted("cgroup_memory_total_bytes"), 64 << 20);
        await(job.formatted("cgroup_cpus"), 1);
        awaitData(job.formatted("cgroup_memory_rss_bytes"));
        awaitData(job.formatted("cgroup_cpu_total_seconds"));
        await(gpu.formatted("avg", "duty_cycle"), 80);
        await(gpu.formatted("max", "memory_used_bytes"), 3000L << 20);
        await(gpu.formatted("max", "memory_total_bytes"), 16L << 30);
        assertThat(query(gpu.formatted("avg", "duty_cycle").replace("4711", "4712")))
                .isEmpty();
    }

    @Test
    void infoSeriesNameTheVersionAndEachJobsOwner() {
        await("cgwarden_job_info{jobid='4711',user='alice',queue='short',mode='enforce'}", 1);
        assertThat(query("cgwarden_job_info{jobid='4711'}")
                        .at("/0/metric/account")
                        .asText())
                .isEqualTo("a\"}\\\\x0a\\x1b[1m");
        assertThat("cgwarden "
                        + query("cgwarden_build_info").at("/0/metric/version").asText())
                .isEqualTo(node.sh("cgwarden --version").text());
    }

    @Test
    void theSwitchAndAFailedReloadShowWhileTheyLast() {
        agent.configure("no-such-key = 1");
        node.sh("touch /etc/cgwarden/disabled; cgwarden reload").expect(125);
        assertThat(node.as("alice", "cgwarden status").text()).contains("Disabled: ", "Reload failed: ");
        assertThat(jobs.listed("status")).map(job -> job.text("job")).containsExactly("4711");
        await("count(ALERTS{alertname=~'CgwardenDisabled|CgwardenReloadFailed'})", 2);

        agent.configure(SETTINGS);
        node.sh("rm /etc/cgwarden/disabled && cgwarden reload").ok();
        assertThat(status()).doesNotContain("Disabled", "Reload");
        await("cgwarden_disabled + cgwarden_reload_failed", 0);
    }

    @Test
    void anOutageLeavesItsTraces() {
        agent.stop();
        // With no socket, a hook does not wait for a successor.
        node.sh("rm " + agent.socket() + "; " + AS_A_PROLOG + "start_job").ok();
        await("ALERTS{alertname='CgwardenAgentDown'}", 1);
        agent.configure("no-such-key = 1");
        agent.start(FAKE_DRIVER);

        assertThat(status()).contains("Untouched: 1 job ", "Reload failed: ");
        await("cgwarden_jobs_untouched + cgwarden_reload_failed", 2);

        agent.configure(SETTINGS);
        node.sh(AS_A_PROLOG + "end_job; cgwarden reload").ok();
        assertThat(status()).doesNotContain("Untouched");
        await("cgwarden_jobs_untouched + cgwarden_reload_failed", 0);
    }

    @Test
    void refusalsAreCountedByFault() {
        node.as("alice", "cgwarden start --job untrusted").expect(125);
        node.sh("cgwarden exec --job none -- true").expect(125);
        node.sh("cgwarden run --user nobody-known -- true; cgwarden start --hook")
                .expect(125);
        agent.configure(SETTINGS + "schedulers.slurm.bin-dir = /none");
        node.sh("cgwarden reload").ok();
        String start =
                "SLURM_JOB_ID=5 SLURM_JOB_USER=alice SLURM_JOB_CPUS_PER_NODE=1 SLURMD_NODENAME=n1 cgwarden start --from slurm";
        node.sh(start).expect(125);
        node.sh(start + " --hook").expect(69);

        assertThat(status()).contains("Refused starts: 3 ", "Node faults: 1 ");
        await("cgwarden_node_faults_total{stage='start'}", 1);
        await("cgwarden_jobs_refused_total{fault='request'}", 2);
        await("cgwarden_jobs_refused_total{fault='node'}", 1);
    }

    @Test
    void auditShowsAndCountsWhomItSpared() {
        agent.configure(SETTINGS + "mode = audit");
        node.sh("cgwarden reload").ok();
        jobs.run(
                        "spared",
                        "--wall-time 100ms",
                        Jobs.bash("until cgwarden status --json spared | grep -q wall-time-limit; do sleep 0.1; done"))
                .ok();

        await("cgwarden_audit_kills_total{reason='wall-time-limit'} + scalar(cgwarden_mode{mode='audit'})", 2);
        assertThat(status()).contains("Audit mode: ", "Would-be kills: 1 ");
        agent.configure(SETTINGS);
        node.sh("cgwarden reload").ok();
    }

    @Test
    void recordsWaitWhileTheHistoryFails() {
        String history = agent.stateDir() + "/history.jsonl";
        node.sh("touch %1$s && mount --bind -o ro %1$s %1$s".formatted(history)).ok();
        jobs.run("waits", "", "true").ok();

        assertThat(status()).contains("Waiting: 1 record for the history.");
        await("cgwarden_records_waiting{store='history'}", 1);
        node.sh("umount " + history).ok();
        await("cgwarden_records_waiting{store='history'}", 0);
    }

    private static String status() {
        return node.sh("cgwarden status").text();
    }

    private static void await(String expression, double value) {
        node.await()
                .untilAsserted(() -> assertThat(query(expression))
                        .as(expression)
                        .map(series -> series.at("/value/1").asDouble())
                        .containsExactly(value));
    }

    private static void awaitData(String expression) {
        node.await()
                .untilAsserted(() -> assertThat(query(expression))
                        .as(expression)
                        .isNotEmpty()
                        .noneMatch(series -> series.at("/value/1").asText().equals("NaN")));
    }

    private static JsonNode query(String expression) {
        return node.sh("promtool query instant -o json http://127.0.0.1:9090 " + Node.quote(expression))
                .json();
    }
}
