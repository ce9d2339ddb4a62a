package org.cgwarden.metrics;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.sun.net.httpserver.HttpServer;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.exporter.httpserver.DefaultHandler;
import io.prometheus.metrics.exporter.httpserver.HealthyHandler;
import io.prometheus.metrics.exporter.httpserver.MetricsHandler;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.tools.TimedCalls;

/**
 * The Prometheus endpoint. It serves anyone who can reach its address, so it bounds what a client can hold. The client
 * library is not loaded before {@link #start}.
 */
public final class JobMetrics implements AutoCloseable {
    /** The requests that are served at a time. Each takes a thread, and a further request displaces the oldest. */
    private static final int MOST_SERVED = 32;

    private static final int MOST_CONNECTIONS = 512;

    /** How long the lookup of {@code metrics.listen} may take. The agent starts and kills no job until it is over. */
    private static final Span NAME_PATIENCE = Span.seconds(5);

    static {
        // The JDK's server reads its limits only from system properties. A client has 5 s to send its request, and 60 s
        // to read the answer.
        System.setProperty("jdk.httpserver.maxConnections", String.valueOf(MOST_CONNECTIONS));
        System.setProperty("sun.net.httpserver.maxReqHeaderSize", "16384");
        System.setProperty("sun.net.httpserver.maxReqTime", "5");
        System.setProperty("sun.net.httpserver.maxRspTime", "60");
    }

    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            MOST_SERVED,
            MOST_SERVED,
            5,
            TimeUnit.SECONDS,
            new ArrayBlockingQueue<>(MOST_CONNECTIONS),
            new ThreadFactoryBuilder().setNameFormat("metrics").setDaemon(true).build());
    private final Queue<Future<?>> served = new ArrayDeque<>();
    private final Counter ended;
    private final Counter kills;
    private final Histogram overshoot;
    private final HttpServer server;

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
        for (Reason reason : Keyword.known(Reason.class)) {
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
        InetAddress host = new TimedCalls<InetAddress>("metrics", 1)
                .start(address, () -> InetAddress.getByName(address.getHostString()))
                .await(NAME_PATIENCE);
        server = HttpServer.create(new InetSocketAddress(host, address.getPort()), MOST_CONNECTIONS);
        server.createContext("/", new DefaultHandler("/metrics"));
        server.createContext("/-/healthy", new HealthyHandler());
        server.createContext("/metrics", new MetricsHandler(registry));
        threads.allowCoreThreadTimeOut(true);
        server.setExecutor(this::serve);
        server.start();
    }

    /**
     * A request holds a thread from its first byte, so slow clients could take all threads and lock Prometheus out. The
     * oldest request therefore makes room for a new one. The interrupt closes its connection.
     */
    private void serve(Runnable request) {
        served.removeIf(Future::isDone);
        if (served.size() == MOST_SERVED) {
            served.remove().cancel(true);
        }
        served.add(threads.submit(request));
    }

    /** The suppliers are called at each scrape, on the server's threads. */
    public static JobMetrics start(
            InetSocketAddress address,
            Supplier<List<JobRecord>> running,
            IntSupplier freeCpus,
            Supplier<NodeHealth> health,
            Size nodesMemory) {
        PrometheusRegistry registry = new PrometheusRegistry();
        registry.register(new JobSeries(running, nodesMemory));
        registry.register(new HealthSeries(health));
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

    int port() {
        return server.getAddress().getPort();
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }
}
