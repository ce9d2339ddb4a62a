package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.model.GpuReading;
import org.cgwarden.model.GpuUse;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Timeline;

/** Samples the GPUs that a running job holds. Nothing waits for a sample. */
final class GpuSamples {
private static final Span RAREST = Span.seconds(10);

private GpuSamples() {}

static void take(Draft job, Event event) {
Span age = job.now.minus(job.before.startedAt());
Span interval = Comparators.min(Sampling.usualInterval(age), RAREST);
if (event instanceof Event.GpusRead read) {
job.agenda = job.agenda.done(Task.READ_GPUS, job.now);
if (job.isRunning()) {
job.usage = job.usage.with(job.usage.gpus().changed(gpu -> gpu.after(read.readings().get(gpu.device()), Math.min(1, interval.toSeconds() / Math.max(1, age.toSeconds())))));
}
}
if (job.isRunning() && !job.usage.gpus().held().isEmpty()) {
boolean due = Deadlines.isDue(event, Deadline.GPU_SAMPLE);
if (due) {
job.want(Task.READ_GPUS);
}
if (due || !job.agenda.has(Deadline.GPU_SAMPLE)) {
job.lookIn(Deadline.GPU_SAMPLE, due ? interval : Sampling.FIRST.dividedBy(2));
}
}
}

/** A point of the timeline, with the latest figures of the job's GPUs if all are known. */
static Timeline.Point point(Draft job, Span wall, Size memory) {
List<GpuUse> held = job.usage.gpus().held();
List<GpuReading> readings = held.stream().map(GpuUse::latest).filter(reading -> reading != null && reading.utilization() != null && reading.used() != null).toList();
if (held.isEmpty() || readings.size() < held.size()) {
return new Timeline.Point(wall, memory, job.meter.used());
}
return new Timeline.Point(wall, memory, job.meter.used(), readings.stream().mapToDouble(reading -> Objects.requireNonNull(reading.utilization())).average().orElseThrow(),
readings.stream().map(reading -> Objects.requireNonNull(reading.used())).reduce(Size.ZERO, Size::plus));
}
}
