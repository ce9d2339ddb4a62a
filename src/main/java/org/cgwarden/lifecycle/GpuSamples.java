package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.GpuReading;
import org.cgwarden.model.GpuUse;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Timeline;

/** Samples the GPUs that a running job holds. Nothing waits for a sample. */
final class GpuSamples {
    private static final Span RAREST = Span.seconds(10);

    private GpuSamples() {}

    static void take(Draft job, Event.GpusRead read) {
        job.agenda = job.agenda.done(Task.READ_GPUS, job.now);
        double weight = Math.min(
                1,
                interval(job).toSeconds()
                        / Math.max(1, job.now.minus(job.before.startedAt()).toSeconds()));
        if (job.isRunning()) {
            job.usage = job.usage.with(job.usage
                    .gpus()
                    .changed(gpu -> gpu.after(read.readings().get(gpu.device()), weight)));
        }
    }

    /** For a running job. */
    static void set(Draft job, Event event) {
        if (Deadlines.isDue(event, Deadline.GPU_SAMPLE)) {
            job.want(Task.READ_GPUS);
            job.lookIn(Deadline.GPU_SAMPLE, interval(job));
        } else if (!job.usage.gpus().held().isEmpty() && !job.agenda.has(Deadline.GPU_SAMPLE)) {
            job.lookIn(Deadline.GPU_SAMPLE, Sampling.FIRST.dividedBy(2));
        }
    }

    private static Span interval(Draft job) {
        return Comparators.min(Sampling.usualInterval(job.now.minus(job.before.startedAt())), RAREST);
    }

    /** A point of the timeline, with the latest figures of the job's GPUs if all are known. */
    static Timeline.Point point(Draft job, Span wall, Size memory) {
        List<GpuUse> held = job.usage.gpus().held();
        List<GpuReading> readings = held.stream()
                .map(GpuUse::latest)
                .filter(reading -> reading != null && reading.utilization() != null && reading.used() != null)
                .toList();
        if (held.isEmpty() || readings.size() < held.size()) {
            return new Timeline.Point(wall, memory, job.meter.used());
        }
        return new Timeline.Point(
                wall,
                memory,
                job.meter.used(),
                readings.stream()
                        .mapToDouble(reading -> Objects.requireNonNull(reading.utilization()))
                        .average()
                        .orElseThrow(),
                readings.stream()
                        .map(reading -> Objects.requireNonNull(reading.used()))
                        .reduce(Size.ZERO, Size::plus));
    }
}
