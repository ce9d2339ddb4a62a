package org.cgwarden.metrics;

import com.google.common.base.Strings;
import com.google.common.primitives.Longs;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.InfoSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.Usage;
import org.jspecify.annotations.Nullable;

/**
 * The series of the running jobs, read at each scrape. Those named {@code cgroup_} are the ones that jobstats queries.
 * They have its labels: {@code jobid}, and an empty {@code step} and {@code task}. An unknown figure or a time limit
 * that is not set has no series.
 */
final class JobSeries implements MultiCollector {
    private final Supplier<List<JobRecord>> running;
    private final Size nodesMemory;

    JobSeries(Supplier<List<JobRecord>> running, Size nodesMemory) {
        this.nodesMemory = nodesMemory;
        this.running = running;
    }

    @Override
    public MetricSnapshots collect() {
        List<JobRecord> all = running.get();
        // A stuck attempt may have the same id as the next attempt. The newer attempt gets the series.
        Map<Labels, JobRecord> jobs = new HashMap<>();
        all.forEach(job -> jobs.put(Labels.of("jobid", jobId(job.facts()), "step", "", "task", ""), job));
        Series<JobRecord> series = new Series<>(jobs, MetricSnapshots.builder());
        series.add("cgroup_uid", "The owner's user id", job -> job.facts().uid().value());
        series.add("cgroup_cpus", "CPUs held, or slots if the job is not bound", JobRecord::cpusHeld);
        series.add("cgroup_cpu_total_seconds", "CPU time", job -> cpu(job).total());
        series.add("cgroup_cpu_user_seconds", "CPU time in user mode", job -> cpu(job).user());
        series.add("cgroup_cpu_system_seconds", "CPU time in the kernel", job -> cpu(job).system());
        series.add(
                "cgroup_memory_total_bytes",
                "The memory limit, or the node's memory",
                job -> job.limits().memory().isSet() ? job.limits().memory().value() : nodesMemory);
        series.add("cgroup_memory_used_bytes", "Memory in use, with file cache", job -> now(job, MemorySample::total));
        series.add("cgroup_memory_rss_bytes", "Program memory", job -> now(job, MemorySample::program));
        series.add("cgroup_memory_shmem_bytes", "Shared memory", job -> now(job, MemorySample::shared));
        series.add("cgroup_memory_cache_bytes", "File cache", job -> now(job, MemorySample::cache));
        series.add(
                "cgwarden_job_memory_peak_bytes",
                "Peak memory, with file cache",
                job -> job.usage().memory().peak());
        series.add(
                "cgwarden_job_cpu_limit_seconds",
                "The CPU time limit",
                job -> job.limits().cpuTime().value());
        series.add("cgwarden_job_wall_seconds", "Time since the job's start", JobRecord::wall);
        series.add(
                "cgwarden_job_wall_limit_seconds",
                "The wall time limit",
                job -> job.limits().wallTime().value());
        series.add(
                "cgwarden_job_idle_seconds",
                "For how long the job has been idle",
                job -> job.idle().job());
        series.add(
                "cgwarden_job_gpu_idle_seconds",
                "For how long its GPUs have been idle",
                job -> job.idle().gpus());
        gpus(all, series.snapshots());
        series.snapshots().metricSnapshot(info(jobs.values()));
        GaugeSnapshot.Builder counts =
                GaugeSnapshot.builder().name("cgwarden_jobs").help("Jobs on this node");
        for (Phase phase : List.of(Phase.RUNNING, Phase.STUCK)) {
            long count = all.stream().filter(job -> job.phase() == phase).count();
            counts.dataPoint(point(Labels.of("state", phase.word()), (double) count));
        }
        return series.snapshots().metricSnapshot(counts.build()).build();
    }

    private static InfoSnapshot info(Collection<JobRecord> jobs) {
        InfoSnapshot.Builder info = InfoSnapshot.builder().name("cgwarden_job").help("Whose job it is");
        for (JobRecord job : jobs) {
            JobFacts facts = job.facts();
            info.dataPoint(new InfoSnapshot.InfoDataPointSnapshot(Labels.of("jobid", jobId(facts))
                    .add("user", text(facts.user()))
                    .add("account", text(facts.labels().account()))
                    .add("queue", text(facts.queue()))
                    .add("mode", facts.mode().word())));
        }
        return info.build();
    }

    /** Escapes control characters. Prometheus's format lets most through, and they would reach a terminal or a mail. */
    private static String text(@Nullable String owners) {
        return Text.printable(Strings.nullToEmpty(owners));
    }

    private record Held(JobRecord job, GpuReading now) {}

    /** jobstats joins the GPU series by their labels, so they all have the same labels. */
    private static void gpus(List<JobRecord> all, MetricSnapshots.Builder snapshots) {
        Map<Labels, Held> gpus = new HashMap<>();
        for (JobRecord job : all) {
            job.usage().gpus().held().stream()
                    .map(GpuUse::latest)
                    .filter(Objects::nonNull)
                    .forEach(now -> gpus.put(
                            Labels.of(
                                    "jobid",
                                    jobId(job.facts()),
                                    "minor_number",
                                    Integer.toString(now.minor()),
                                    "uuid",
                                    Strings.nullToEmpty(now.uuid()),
                                    "name",
                                    Strings.nullToEmpty(now.model())),
                            new Held(job, now)));
        }
        Series<Held> series = new Series<>(gpus, snapshots);
        series.add("nvidia_gpu_jobId", "The job that holds the GPU", gpu -> Longs.tryParse(jobId(gpu.job.facts())));
        series.add(
                "nvidia_gpu_jobUid",
                "Its owner's user id",
                gpu -> gpu.job.facts().uid().value());
        series.add(
                "nvidia_gpu_duty_cycle",
                "Utilization in percent",
                gpu -> gpu.now.utilization() == null ? null : Math.round(100 * gpu.now.utilization()));
        series.add("nvidia_gpu_memory_used_bytes", "Memory in use", gpu -> gpu.now.used());
        series.add("nvidia_gpu_memory_total_bytes", "All its memory", gpu -> gpu.now.total());
    }

    private record Series<T>(Map<Labels, T> jobs, MetricSnapshots.Builder snapshots) {
        void add(String name, String help, Function<T, @Nullable Object> reading) {
            GaugeSnapshot.Builder gauge = GaugeSnapshot.builder().name(name).help(help);
            jobs.forEach((labels, job) -> {
                Double value = number(reading.apply(job));
                if (value != null) {
                    gauge.dataPoint(point(labels, value));
                }
            });
            snapshots.metricSnapshot(gauge.build());
        }
    }

    static GaugeDataPointSnapshot point(Labels labels, double value) {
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
