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
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Limits;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Usage;
import org.jspecify.annotations.Nullable;

/** The series of the running jobs, read at each scrape. Those named {@code cgroup_} are the ones that jobstats queries. */
final class JobSeries implements MultiCollector {
    private final Supplier<List<JobRecord>> running;

    JobSeries(Supplier<List<JobRecord>> running) {
        this.running = running;
    }

    @Override
    public MetricSnapshots collect() {
        List<JobRecord> all = running.get();
        // A stuck attempt may have the id of its successor, and the newer one gets the series.
        Map<Labels, JobRecord> jobs = new HashMap<>();
        all.forEach(job -> jobs.put(Labels.of("jobid", jobId(job.facts()), "step", "", "task", ""), job));
        Series series = new Series(jobs, MetricSnapshots.builder());
        series.add("cgroup_uid", "The owner's user id", job -> job.facts().uid().value());
        series.add("cgroup_cpus", "CPUs held, or slots if the job is not bound", JobRecord::cpusHeld);
        series.add("cgroup_cpu_total_seconds", "CPU time", job -> cpu(job).total());
        series.add("cgroup_cpu_user_seconds", "CPU time in user mode", job -> cpu(job).user());
        series.add("cgroup_cpu_system_seconds", "CPU time in the kernel", job -> cpu(job).system());
        series.limit("cgroup_memory_total_bytes", "The memory limit", Limits::memory);
        series.add("cgroup_memory_used_bytes", "Memory in use, with file cache", job -> now(job, MemorySample::total));
        series.add("cgroup_memory_rss_bytes", "Program memory", job -> now(job, MemorySample::program));
        series.add("cgroup_memory_shmem_bytes", "Shared memory", job -> now(job, MemorySample::shared));
        series.add("cgroup_memory_cache_bytes", "File cache", job -> now(job, MemorySample::cache));
        series.add("cgwarden_job_memory_peak_bytes", "Peak memory, with file cache", job -> new MemoryUse(job).peak());
        series.limit("cgwarden_job_cpu_limit_seconds", "The CPU time limit", Limits::cpuTime);
        series.add("cgwarden_job_wall_seconds", "Time since the job's start", JobRecord::wall);
        series.limit("cgwarden_job_wall_limit_seconds", "The wall time limit", Limits::wallTime);
        GaugeSnapshot.Builder counts =
                GaugeSnapshot.builder().name("cgwarden_jobs").help("Jobs on this node");
        for (Phase phase : List.of(Phase.RUNNING, Phase.STUCK)) {
            long count = all.stream().filter(job -> job.phase() == phase).count();
            counts.dataPoint(point(Labels.of("state", phase.word()), (double) count));
        }
        return series.snapshots().metricSnapshot(counts.build()).build();
    }

    private record Series(Map<Labels, JobRecord> jobs, MetricSnapshots.Builder snapshots) {
        void add(String name, String help, Function<JobRecord, @Nullable Object> reading) {
            GaugeSnapshot.Builder gauge = GaugeSnapshot.builder().name(name).help(help);
            jobs.forEach((labels, job) -> {
                Double value = number(reading.apply(job));
                if (value != null) {
                    gauge.dataPoint(point(labels, value));
                }
            });
            snapshots.metricSnapshot(gauge.build());
        }

        void limit(String name, String help, Function<Limits, Limit<?>> which) {
            add(name, help, job -> which.apply(job.limits()).value());
        }
    }

    private static GaugeDataPointSnapshot point(Labels labels, double value) {
        return GaugeDataPointSnapshot.builder().labels(labels).value(value).build();
    }

    /** jobstats asks for a Slurm array's task by the task's own number. */
    private static String jobId(JobFacts job) {
        Origin origin = job.origin();
        return (origin != null && origin.scheduler() == Scheduler.SLURM ? origin.nativeId() : job.id()).text();
    }

    private static Usage.Cpu cpu(JobRecord job) {
        return job.usage().cpu();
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
