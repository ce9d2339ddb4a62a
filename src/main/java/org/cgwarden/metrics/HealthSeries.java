package org.cgwarden.metrics;

import com.google.common.base.Ascii;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.InfoSnapshot;
import io.prometheus.metrics.model.snapshots.InfoSnapshot.InfoDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;

/** The series of the node's health, read at each scrape. */
final class HealthSeries implements MultiCollector {
    private static final String VERSION =
            Objects.requireNonNullElse(HealthSeries.class.getPackage().getImplementationVersion(), "unpackaged");

    private final Supplier<NodeHealth> node;

    HealthSeries(Supplier<NodeHealth> node) {
        this.node = node;
    }

    @Override
    public MetricSnapshots collect() {
        NodeHealth health = node.get();
        MetricSnapshots.Builder all = MetricSnapshots.builder();
        all.metricSnapshot(InfoSnapshot.builder()
                .name("cgwarden_build")
                .help("The running agent's version")
                .dataPoint(new InfoDataPointSnapshot(Labels.of("version", VERSION)))
                .build());
        Map<String, Long> modes = Keyword.known(Mode.class).stream()
                .collect(Collectors.toMap(Mode::word, mode -> mode == health.mode() ? 1L : 0L));
        all.metricSnapshot(gauge("cgwarden_mode", "1 for the mode of a job whose rule sets none", "mode", modes));
        Boolean disabled = health.disabled();
        if (disabled != null) {
            all.metricSnapshot(gauge("cgwarden_disabled", "1 while the hooks are switched off", disabled ? 1 : 0));
        }
        all.metricSnapshot(gauge(
                "cgwarden_reload_failed",
                "1 while the configuration in force is the last good one",
                health.reloadFailed() ? 1 : 0));
        NodeHealth.Marks marks = health.marks();
        if (marks != null) {
            all.metricSnapshot(gauge("cgwarden_jobs_untouched", "Jobs that run without limits", marks.untouched()));
            all.metricSnapshot(gauge("cgwarden_jobs_barred", "Refused jobs that await their epilog", marks.refused()));
        }
        all.metricSnapshot(gauge(
                "cgwarden_records_waiting", "Records that a store has yet to get", "store", health.recordsWaiting()));
        all.metricSnapshot(gauge(
                "cgwarden_dying_cgroups", "Removed cgroups that the kernel holds", "hierarchy", health.dyingCgroups()));
        all.metricSnapshot(gauge(
                "cgwarden_records_set_aside",
                "Records that the database refuses, and the node keeps",
                health.recordsSetAside()));
        CounterSnapshot.Builder lost =
                CounterSnapshot.builder().name("cgwarden_records_lost").help("Records that a store will never get");
        health.recordsLost()
                .forEach((store, count) -> lost.dataPoint(CounterDataPointSnapshot.builder()
                        .labels(Labels.of("store", store))
                        .value((double) count)
                        .build()));
        all.metricSnapshot(lost.build());
        counters(health.counts()).forEach(all::metricSnapshot);
        return all.build();
    }

    private static List<CounterSnapshot> counters(NodeHealth.Counts counts) {
        return List.of(
                counter(
                        "cgwarden_jobs_refused",
                        "Starts that were refused, by whose fault",
                        counts.refused(),
                        Stream.of(Refusal.Fault.values()),
                        fault -> Labels.of("fault", Ascii.toLowerCase(fault.name()))),
                counter(
                        "cgwarden_node_faults",
                        "Times that a scheduler's hook was told that the node is at fault",
                        counts.nodeFaults(),
                        Stream.of(NodeHealth.Stage.values()),
                        stage -> Labels.of("stage", stage.word())),
                counter(
                        "cgwarden_audit_kills",
                        "Ended jobs that enforcement would have killed, by reason",
                        counts.auditKills(),
                        Stream.of(
                                Reason.MEMORY_LIMIT, Reason.CPU_TIME_LIMIT, Reason.WALL_TIME_LIMIT, Reason.IDLE_LIMIT),
                        reason -> Labels.of("reason", reason.word())),
                counter(
                        "cgwarden_hook_failures",
                        "Records that on-kill, on-stuck or on-idle did not deal with",
                        counts.hookFailures(),
                        Stream.of(HookFailure.AdminProgram.values())
                                .flatMap(hook -> Stream.of(HookFailure.Cause.values())
                                        .map(cause -> new HookFailure(hook, cause))),
                        failure -> Labels.of(
                                "hook",
                                failure.hook().word(),
                                "cause",
                                failure.cause().word())));
    }

    /** Every kind has a series from the start, so that Prometheus's increase() sees its first occurrence. */
    private static <K> CounterSnapshot counter(
            String name, String help, Occurrences<K> counted, Stream<K> kinds, Function<K, Labels> labels) {
        CounterSnapshot.Builder counter = CounterSnapshot.builder().name(name).help(help);
        kinds.forEach(kind -> counter.dataPoint(CounterDataPointSnapshot.builder()
                .labels(labels.apply(kind))
                .value((double) counted.of(kind))
                .build()));
        return counter.build();
    }

    private static GaugeSnapshot gauge(String name, String help, long value) {
        return GaugeSnapshot.builder()
                .name(name)
                .help(help)
                .dataPoint(JobSeries.point(Labels.EMPTY, (double) value))
                .build();
    }

    private static GaugeSnapshot gauge(String name, String help, String label, Map<String, Long> values) {
        GaugeSnapshot.Builder gauge = GaugeSnapshot.builder().name(name).help(help);
        values.forEach((key, value) -> gauge.dataPoint(JobSeries.point(Labels.of(label, key), (double) value)));
        return gauge.build();
    }
}
