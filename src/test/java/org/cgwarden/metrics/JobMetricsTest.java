package org.cgwarden.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.job;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import com.google.common.io.Closer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.URLConnection;
import java.time.Duration;
import java.util.List;
import org.apache.commons.io.IOUtils;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JobMetricsTest {
    private static JobMetrics start(int port, JobRecord... running) {
        return JobMetrics.start(
                InetSocketAddress.createUnresolved("127.0.0.1", port),
                () -> List.of(running),
                () -> 3,
                () -> SampleHealth.UNREAD,
                Size.mebibytes(4));
    }

    /** On a new connection, which comes after all those that were made before it. */
    private static List<String> scrape(JobMetrics metrics) throws IOException {
        URLConnection connection = URI.create("http://127.0.0.1:" + metrics.port() + "/metrics")
                .toURL()
                .openConnection();
        connection.setRequestProperty("Connection", "close");
        return IOUtils.toString(connection::getInputStream, UTF_8).lines().toList();
    }

    @Test
    void jobsHaveTheSeriesThatJobstatsQueries() throws IOException {
        JobRecord task = job("7_2").from(Scheduler.SLURM, "9").running().record();
        JobRecord unknown = job("8").running()
                .times("1s", null)
                .memoryLimit("unlimited", false)
                .record();
        try (JobMetrics metrics = start(0, task, unknown, unknown)) {
            String labels = "{jobid=\"9\",step=\"\",task=\"\"} ";
            assertThat(scrape(metrics))
                    .contains(
                            "cgroup_cpus" + labels + "1.0",
                            "cgroup_cpu_total_seconds" + labels + "90.0",
                            "cgroup_uid" + labels + "1001.0",
                            "cgroup_memory_total_bytes" + labels + "3.670016E8",
                            "cgroup_memory_total_bytes{jobid=\"8\",step=\"\",task=\"\"} 4194304.0",
                            "cgwarden_free_cpus 3.0",
                            "cgwarden_jobs{state=\"running\"} 3.0")
                    .noneMatch(line -> line.matches("cgroup_cpu_total_seconds\\{jobid=\"8\".*"));
        }
    }

    @Test
    void anOwnersTextStaysOneLabelAndWhatIsUnknownHasNoSeries() throws IOException {
        JobRecord job = job("7").of("ada", SampleJob.ALICE)
                .queue("long")
                .labelled("name", "x\"} 1\nup 0\r", "qos")
                .running()
                .record();
        try (JobMetrics metrics = start(0, job, job)) {
            assertThat(scrape(metrics))
                    .containsOnlyOnce(
                            "cgwarden_job_info{account=\"x\\\"} 1\\\\x0aup 0\\\\x0d\",jobid=\"7\",mode=\"enforce\",queue=\"long\",user=\"ada\"} 1",
                            "cgwarden_reload_failed 0.0",
                            "cgwarden_hook_failures_total{cause=\"dropped\",hook=\"on-stuck\"} 0.0")
                    .noneMatch(line -> line.matches("cgwarden_(disabled|jobs_untouched|dying_cgroups).*"));
        }
    }

    @Test
    void countsKillsAndOvershoot() throws IOException {
        try (JobMetrics metrics = start(0)) {
            metrics.jobEnded(job("1").record());
            metrics.jobEnded(job("2").killed(Reason.CPU_TIME_LIMIT)
                    .times("2s", "1004ms")
                    .limits(limits -> SampleLimits.withCpuTime(
                            limits, new Limit<>(Span.seconds(1), Source.REQUEST, false), limits.cpuTimeSoft()))
                    .record());
            assertThat(scrape(metrics))
                    .contains(
                            "cgwarden_kills_total{reason=\"cpu-time-limit\"} 1.0",
                            "cgwarden_kills_total{reason=\"memory-limit\"} 0.0",
                            "cgwarden_jobs_ended_total{reason=\"completed\"} 1.0",
                            "cgwarden_cpu_overshoot_seconds_bucket{le=\"0.002\"} 0",
                            "cgwarden_cpu_overshoot_seconds_bucket{le=\"0.005\"} 1");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"GET /metr", "POST /metrics HTTP/1.1\r\nContent-Length: 9\r\n\r\n", ""})
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void unfinishedRequestsHoldUpNoScrape(String sent) throws IOException {
        int threadsBefore = Thread.activeCount();
        try (JobMetrics metrics = start(0);
                Closer clients = Closer.create()) {

            for (int count = 1; count <= 300; count++) {
                clients.register(new Socket("127.0.0.1", metrics.port()))
                        .getOutputStream()
                        .write(sent.getBytes(UTF_8));
                if (count == 12 || count == 300) {
                    assertThat(assertTimeoutPreemptively(Duration.ofSeconds(4), () -> scrape(metrics)))
                            .contains("cgwarden_free_cpus 3.0")
                            .noneMatch(line -> line.contains("unknown"));
                }
            }
            assertThat(Thread.activeCount() - threadsBefore).isLessThan(50);
        }
    }

    @Test
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void silentConnectionsAreBounded() throws IOException {
        try (JobMetrics metrics = start(0);
                Closer clients = Closer.create()) {
            Socket last = new Socket();
            for (int count = 0; count < 600; count++) {
                last = clients.register(new Socket("127.0.0.1", metrics.port()));
            }
            last.setSoTimeout(4000);
            assertThat(last.getInputStream().read()).isEqualTo(-1);
        }
    }

    @Test
    void aTakenPortIsRefused() {
        try (JobMetrics first = start(0)) {
            assertThatThrownBy(() -> start(first.port()))
                    .isInstanceOf(Refusal.class)
                    .hasMessageContaining("metrics.listen");
        }
    }
}
