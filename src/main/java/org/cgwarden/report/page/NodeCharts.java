package org.cgwarden.report.page;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.report.Words;
import org.cgwarden.report.page.Plot.Point;
import org.cgwarden.report.page.Plot.Swatch;

/** What a job used on one node over time, against its limits. What no sample saw is left blank. */
final class NodeCharts {
    /** Keeps the highest line off a chart's edge. */
    private static final double HEADROOM = 1.1;

    /** The CPU counter moves once a tick, so a shorter stretch would mislead. */
    private static final double SHORTEST_SECONDS = 0.1;

    /** With this many samples or fewer, each sample is shown as a dot. */
    private static final int FEW = 12;

    private final JobRecord job;
    private final JobRecord decisive;
    private final List<Timeline.Point> points;
    private final Axis time;

    /** {@code decisive} is the node that gives the job its reason. */
    NodeCharts(JobRecord job, JobRecord decisive) {
        this.job = job;
        this.decisive = decisive;
        Timeline timeline = job.usage().insight().timeline();
        points = timeline.points();
        time = Axis.ofSeconds(Math.max(
                timeline.end().toSeconds(),
                Objects.requireNonNullElse(job.wall(), Span.ZERO).toSeconds()));
    }

    List<Plot> all() {
        List<Plot> plots = new ArrayList<>(List.of(memory(), cpus()));
        if (job.limits().cpuTime().isSet() && hasCpuTime()) {
            plots.add(cpuTime());
        }
        if (!job.usage().gpus().held().isEmpty()) {
            plots.addAll(gpus());
        }
        plots.forEach(this::markEnd);
        return plots;
    }

    private void markEnd(Plot plot) {
        JobRecord ended = job.wasKilled() || !decisive.wasKilled() ? job : decisive;
        if (ended.ended() == null
                || ended.wall() == null
                || ended.endedAs(Reason.COMPLETED)
                || ended.has(Warning.Kind.END_UNSEEN)) {
            return;
        }
        double at = ended.wall().toSeconds()
                + Duration.between(job.facts().started(), ended.facts().started())
                                .toMillis()
                        / 1000.0;
        // Another node's kill may have come after this node's part was over.
        if (at >= 0 && at <= 1.01 * time.end()) {
            String where = ended.equals(job)
                    ? ""
                    : " on " + Text.cut(Text.printable(ended.facts().node()), 16, "...");
            plot.mark((ended.wasKilled() ? "killed" : Words.outcome(ended)) + where, at);
        }
    }

    /**
     * Leaves out the last point of an ended job, which is no sample: it is the job's limit, or what the job left
     * behind.
     */
    private List<Timeline.Point> samples() {
        return job.phase() == Phase.ENDED && !points.isEmpty() ? points.subList(0, points.size() - 1) : points;
    }

    private Plot memory() {
        List<Timeline.Point> samples = samples();
        Limit<Size> limit = job.limits().memory();
        Size peak = job.usage().memory().peak();
        if (samples.isEmpty() && peak == null) {
            return Plot.blank("Memory", "The record has no sample of its memory.");
        }
        double most = (double) Math.max(limit.isSet() ? limit.value().bytes() : 0L, peak == null ? 0L : peak.bytes());
        Plot plot = new Plot(
                "Memory",
                time,
                Axis.ofBytes(HEADROOM * Math.max(most, highest(samples, point -> held(point) + cache(point)))));
        if (samples.size() > 1) {
            byKind(plot, samples);
        }
        if (peak != null && !peak.equals(limit.value())) {
            plot.level(new Swatch("peak", "peak " + peak), (double) peak.bytes());
        }
        if (limit.isSet()) {
            plot.level(new Swatch("limit", "limit " + limit.value()), (double)
                    limit.value().bytes());
        }
        if (samples.size() < points.size() && job.endedAs(Reason.MEMORY_LIMIT)) {
            List<Point> last = trace(points.subList(Math.max(0, points.size() - 2), points.size()), NodeCharts::held);
            if (points.get(points.size() - 1).memory().equals(limit.value())) {
                plot.line("unseen", last);
                plot.dot("kill", last.get(last.size() - 1));
            }
        }
        if (samples.size() <= FEW) {
            trace(samples, NodeCharts::held).forEach(point -> plot.dot("sample", point));
            plot.notes.add(
                    samples.isEmpty()
                            ? "The record has no sample from while it ran."
                            : "The record has only " + Text.count(samples.size(), "sample")
                                    + ". A dot is program and shared memory.");
        }
        return plot;
    }

    private static void byKind(Plot plot, List<Timeline.Point> samples) {
        if (samples.stream().anyMatch(point -> point.kinds() == null)) {
            plot.area(new Swatch("program", "program and shared"), trace(samples, NodeCharts::held));
            return;
        }
        if (highest(samples, NodeCharts::cache) > 0) {
            plot.area(new Swatch("cache", "file cache"), trace(samples, point -> held(point) + cache(point)));
        }
        if (highest(samples, NodeCharts::shared) > 0) {
            plot.area(new Swatch("shared", "shared"), trace(samples, NodeCharts::held));
        }
        plot.area(new Swatch("program", "program"), trace(samples, point -> held(point) - shared(point)));
    }

    private boolean hasCpuTime() {
        // Time that nobody counted would be drawn as idle.
        return job.usage().cpu().total() != null && !points.isEmpty();
    }

    private Plot cpus() {
        List<Point> steps = new ArrayList<>();
        // A job whose state was lost had used CPU time before its clock began anew.
        Point before = job.hasLostItsState() ? null : new Point(0, 0);
        for (Point now :
                trace(hasCpuTime() ? points : List.of(), point -> point.cpu().toSeconds())) {
            if (before == null) {
                before = now;
            } else if (now.x() - before.x() >= SHORTEST_SECONDS) {
                double busy = (now.y() - before.y()) / (now.x() - before.x());
                steps.addAll(List.of(new Point(before.x(), busy), new Point(now.x(), busy)));
                before = now;
            }
        }
        if (steps.isEmpty()) {
            return Plot.blank(
                    "Busy CPUs",
                    job.usage().cpu().total() == null
                            ? "Its CPU time is unknown."
                            : "The record has too few samples of its CPU time.");
        }
        double most = Math.max(
                job.cpusHeld(), steps.stream().mapToDouble(Point::y).max().orElse(0));
        Plot plot = new Plot("Busy CPUs", time, Axis.ofNumbers(HEADROOM * most, most < 2 ? 0.1 : 1));
        plot.area(new Swatch("cpu", "busy, on average between samples"), steps);
        plot.level(new Swatch("limit", Text.count(job.cpusHeld(), "CPU") + " held"), job.cpusHeld());
        return plot;
    }

    private Plot cpuTime() {
        Span limit = job.limits().cpuTime().value();
        ToDoubleFunction<Timeline.Point> used = point -> point.cpu().toSeconds();
        Plot plot = new Plot(
                "CPU time", time, Axis.ofSeconds(HEADROOM * Math.max(limit.toSeconds(), highest(points, used))));
        plot.area(new Swatch("cpu", "used so far"), trace(points, used));
        plot.level(new Swatch("limit", "limit " + limit), limit.toSeconds());
        return plot;
    }

    private List<Plot> gpus() {
        ToDoubleFunction<Timeline.Point> bytes = point -> (double)
                Objects.requireNonNullElse(point.gpuMemory(), Size.ZERO).bytes();
        if (points.stream().allMatch(point -> point.gpuUtilization() == null)) {
            return List.of(Plot.blank("GPU use", "The record has no sample of its GPUs."));
        }
        String held = Text.count(job.usage().gpus().held().size(), "GPU");
        Plot use = new Plot("GPU use", time, Axis.ofPercent(HEADROOM * 100));
        whereGpusAnswered(
                use,
                new Swatch("gpu", "busy, on average over " + held),
                point -> 100 * Objects.requireNonNull(point.gpuUtilization()));
        use.level(new Swatch("limit", "fully busy"), 100);
        Plot memory = new Plot("GPU memory", time, Axis.ofBytes(HEADROOM * highest(points, bytes)));
        whereGpusAnswered(memory, new Swatch("gpu", "in use on " + held), bytes);
        if (samples().stream().anyMatch(point -> point.gpuUtilization() == null)) {
            use.notes.add("A gap is where the driver gave no figures.");
        }
        return List.of(use, memory);
    }

    /** A sample that the driver did not answer leaves a gap. */
    private void whereGpusAnswered(Plot plot, Swatch key, ToDoubleFunction<Timeline.Point> measure) {
        int from = 0;
        for (int to = 0; to <= points.size(); to++) {
            if (to == points.size() || points.get(to).gpuUtilization() == null) {
                List<Point> run = trace(points.subList(from, to), measure);
                plot.area(key, run);
                if (run.size() == 1) {
                    plot.dot("sample", run.get(0));
                }
                from = to + 1;
            }
        }
    }

    private static List<Point> trace(List<Timeline.Point> points, ToDoubleFunction<Timeline.Point> measure) {
        return points.stream()
                .map(point -> new Point(point.at().toSeconds(), measure.applyAsDouble(point)))
                .toList();
    }

    private static double highest(List<Timeline.Point> points, ToDoubleFunction<Timeline.Point> measure) {
        return points.stream().mapToDouble(measure).max().orElse(0);
    }

    private static double held(Timeline.Point point) {
        return (double) point.memory().bytes();
    }

    private static double shared(Timeline.Point point) {
        return point.kinds() == null ? 0 : (double) point.kinds().shared().bytes();
    }

    private static double cache(Timeline.Point point) {
        return point.kinds() == null ? 0 : (double) point.kinds().cache().bytes();
    }
}
