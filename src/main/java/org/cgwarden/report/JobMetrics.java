package org.cgwarden.report;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.exporter.httpserver.HTTPServer;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;

/** The Prometheus endpoint. Nothing of the client library is loaded before {@link #start}. */
public final class JobMetrics implements AutoCloseable {
    private final Counter ended;
    private final Counter kills;
    private final Histogram overshoot;
    private final HTTPServer server;

    private JobMetrics(InetSocketAddress address, PrometheusRegistry registry) throws IOException {
        ended = Counter.builder()
                .name("cgwarden_jobs_ended_total")
                .help("Jobs that ended, by reason")
                .labelNames("reason")
                .withoutExemplars()
                .register(registry);
        kills = Counter.builder()
                .name("cgwarden_kills_total")
                .help("Jobs that were killed, by reason")
                .labelNames("reason")
                .withoutExemplars()
                .register(registry);
        // A series that starts at zero lets increase() see the first kill.
        for (Reason reason : Reason.values()) {
            ended.initLabelValues(reason.word());
            if (reason.isKill()) {
                kills.initLabelValues(reason.word());
            }
        }
        overshoot = Histogram.builder()
                .name("cgwarden_cpu_overshoot_seconds")
                .help("CPU time that killed jobs used past their limit")
                .classicOnly()
                .classicUpperBounds(0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 1, 10)
                .withoutExemplars()
                .register(registry);
        server = HTTPServer.builder()
                .inetAddress(
                        address.isUnresolved() ? InetAddress.getByName(address.getHostString()) : address.getAddress())
                .port(address.getPort())
                .registry(registry)
                .buildAndStart();
    }

    /** May block on a name lookup. The suppliers are called at each scrape, on the server's threads. */
    public static JobMetrics start(InetSocketAddress address, Supplier<List<JobRecord>> running, IntSupplier freeCpus) {
        PrometheusRegistry registry = new PrometheusRegistry();
        registry.register(new JobSeries(running));
        GaugeWithCallback.builder()
                .name("cgwarden_free_cpus")
                .help("CPUs that no job holds")
                .callback(gauge -> gauge.call(freeCpus.getAsInt()))
                .register(registry);
        try {
            return new JobMetrics(address, registry);
        } catch (IOException e) {
            throw Refusal.ofNode(
                    "cannot serve metrics on " + address.getHostString() + ":" + address.getPort() + " ("
                            + e.getMessage() + "): free the port, or change metrics.listen",
                    e);
        }
    }

    /** Never blocks. */
    public void jobEnded(JobRecord job) {
        Verdict verdict = job.verdict();
        if (verdict == null) {
            return;
        }
        ended.labelValues(verdict.reason().word()).inc();
        if (verdict.reason().isKill()) {
            kills.labelValues(verdict.reason().word()).inc();
        }
        Span used = job.usage().cpu().total();
        if (verdict.reason() == Reason.CPU_TIME_LIMIT && !verdict.softLimit() && used != null) {
            overshoot.observe(used.minus(job.limits().cpuTime().value()).toSeconds());
        }
    }

    public int port() {
        return server.getPort();
    }

    @Override
    public void close() {
        server.close();
    }
}
