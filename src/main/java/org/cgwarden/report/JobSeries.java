package org.cgwarden.report;

import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** The series of the running jobs, read at each scrape. Those named {@code cgroup_} are the ones that jobstats queries. */
final class JobSeries implements MultiCollector {
    private static final List<Series> ALL = List.of(
            new Series(
                    "cgroup_uid",
                    "The owner's user id",
                    job -> job.facts().uid().value()),
            new Series("cgroup_cpus", "CPUs held, or slots if the job is not bound", JobSeries::cpus),
            new Series(
                    "cgroup_cpu_total_seconds",
                    "CPU time",
                    job -> job.usage().cpu().total()),
            new Series(
                    "cgroup_cpu_user_seconds",
                    "CPU time in user mode",
                    job -> job.usage().cpu().user()),
            new Series(
                    "cgroup_cpu_system_seconds",
                    "CPU time in the kernel",
                    job -> job.usage().cpu().system()),
            new Series(
                    "cgroup_memory_total_bytes",
                    "The memory limit",
                    job -> job.limits().memory().value()),
            new Series(
                    "cgroup_memory_used_bytes", "Memory in use, with file cache", job -> now(job, MemorySample::total)),
            new Series("cgroup_memory_rss_bytes", "Program memory", job -> now(job, MemorySample::program)),
            new Series("cgroup_memory_shmem_bytes", "Shared memory", job -> now(job, MemorySample::shared)),
            new Series("cgroup_memory_cache_bytes", "File cache", job -> now(job, MemorySample::cache)),
            new Series(
                    "cgwarden_job_memory_peak_bytes",
                    "Peak memory, with file cache",
                    job -> job.usage().memory().peak()),
            new Series(
                    "cgwarden_job_cpu_limit_seconds",
                    "The CPU time limit",
                    job -> job.limits().cpuTime().value()),
            new Series("cgwarden_job_wall_seconds", "Time since the job's start", JobRecord::wall),
            new Series(
                    "cgwarden_job_wall_limit_seconds",
                    "The wall time limit",
                    job -> job.limits().wallTime().value()));

    private final Supplier<List<JobRecord>> running;

    private interface Reading {
        @Nullable
        Object of(JobRecord job);
    }

    private record Series(String name, String help, Reading reading) {}

    JobSeries(Supplier<List<JobRecord>> running) {
        this.running = running;
    }

    @Override
    public MetricSnapshots collect() {
        List<JobRecord> all = running.get();
        // A stuck attempt may have the id of its successor, and the newer one gets the series.
        Map<Labels, JobRecord> jobs = new HashMap<>();
        all.forEach(job -> jobs.put(Labels.of("jobid", jobId(job.facts()), "step", "", "task", ""), job));
        MetricSnapshots.Builder snapshots = MetricSnapshots.builder();
        for (Series series : ALL) {
            GaugeSnapshot.Builder gauge =
                    GaugeSnapshot.builder().name(series.name()).help(series.help());
            jobs.forEach((labels, job) -> {
                Double value = number(series.reading().of(job));
                if (value != null) {
                    gauge.dataPoint(point(labels, value));
                }
            });
            snapshots.metricSnapshot(gauge.build());
        }
        GaugeSnapshot.Builder counts =
                GaugeSnapshot.builder().name("cgwarden_jobs").help("Jobs on this node");
        for (Phase phase : List.of(Phase.RUNNING, Phase.STUCK)) {
            long count = all.stream().filter(job -> job.phase() == phase).count();
            counts.dataPoint(point(Labels.of("state", phase.word()), (double) count));
        }
        return snapshots.metricSnapshot(counts.build()).build();
    }

    private static GaugeDataPointSnapshot point(Labels labels, double value) {
        return GaugeDataPointSnapshot.builder().labels(labels).value(value).build();
    }

    /** jobstats asks for a Slurm array's task by the task's own number. */
    private static String jobId(JobFacts job) {
        Origin origin = job.origin();
        return (origin != null && origin.scheduler() == Scheduler.SLURM ? origin.nativeId() : job.id()).text();
    }

    private static int cpus(JobRecord job) {
        CpuSet cpus = job.cpus();
        return cpus == null || cpus.isEmpty() ? job.facts().slots() : cpus.size();
    }

    private static @Nullable Size now(JobRecord job, Function<MemorySample, Size> part) {
        MemorySample latest = job.usage().memory().latest();
        return latest == null ? null : part.apply(latest);
    }

    private static @Nullable Double number(@Nullable Object value) {
        if (value instanceof Size size && !size.isUnlimited()) {
            return (double) size.bytes();
        }
        if (value instanceof Span span && !span.isUnlimited()) {
            return span.toSeconds();
        }
        return value instanceof Number number ? number.doubleValue() : null;
    }
}
