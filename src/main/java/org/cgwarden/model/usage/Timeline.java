package org.cgwarden.model.usage;

import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** A job's memory and CPU time over its life, in 64 points at most. */
public record Timeline(List<Point> points) {
    public static final Timeline EMPTY = new Timeline(List.of());
    public static final int MOST = 64;

    /**
     * {@code memory} is program and shared memory, and {@code cpu} is all the time used so far. The GPUs' utilization
     * is their mean, and their memory is their sum.
     */
    public record Point(
            Span at,
            Size memory,
            Span cpu,
            @Nullable Double gpuUtilization,
            @Nullable Size gpuMemory,
            @Nullable Kinds kinds) {
        public Point(Span at, Size memory, Span cpu) {
            this(at, memory, cpu, null, null, null);
        }

        /** In whole milliseconds, which keeps records short. */
        public Point {
            at = Span.millis(at.nanos() / 1_000_000);
            cpu = Span.millis(cpu.nanos() / 1_000_000);
        }
    }

    /** {@code shared} is a part of its point's memory, and {@code cache} comes on top of that. Release 0.2.0 kept neither. */
    public record Kinds(Size shared, Size cache) {}

    public Timeline {
        points = List.copyOf(points);
    }

    public Span end() {
        return points.isEmpty() ? Span.ZERO : points.get(points.size() - 1).at;
    }

    /**
     * Adds a point. A full timeline drops the point whose neighbours are closest in time, but never the point with the
     * most memory.
     */
    public Timeline with(Point point) {
        List<Point> all = new ArrayList<>(points);
        all.removeIf(old -> !point.at.exceeds(old.at));
        all.add(point);
        if (all.size() > MOST) {
            Point fullest = Collections.max(all, Comparator.comparing(Point::memory));
            all.remove((int) IntStream.range(1, all.size() - 1)
                    .boxed()
                    .filter(index -> !all.get(index).equals(fullest))
                    .min(Comparator.comparing(index -> all.get(index + 1).at.minus(all.get(index - 1).at)))
                    .orElseThrow());
        }
        return new Timeline(all);
    }

    /**
     * Since when the job has used almost no CPU time and no GPU. For a job that is still at work, this is {@link #end}.
     */
    public Span stillSince() {
        Span since = end();
        for (Point point : Lists.reverse(points)) {
            // The hooks that end a job use a little, and so does a program that wakes only to find nothing to do.
            Span allowed = Span.millis(50).plus(end().minus(point.at).dividedBy(500));
            if (points.get(points.size() - 1).cpu.minus(point.cpu).exceeds(allowed)
                    || Objects.requireNonNullElse(point.gpuUtilization, 0.0) > 0) {
                break;
            }
            since = point.at;
        }
        return since;
    }

    /** The CPUs that were busy between a point and the one before it. */
    public double busyCpus(int index) {
        Point before = index == 0 ? new Point(Span.ZERO, Size.ZERO, Span.ZERO) : points.get(index - 1);
        Point point = points.get(index);
        // The counter moves once a tick, so a very short stretch would mislead.
        return point.cpu.minus(before.cpu).toSeconds()
                / Math.max(0.1, point.at.minus(before.at).toSeconds());
    }
}
