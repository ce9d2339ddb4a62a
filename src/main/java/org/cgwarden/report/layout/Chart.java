package org.cgwarden.report.layout;

import com.google.common.collect.Lists;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.Timeline;
import org.jspecify.annotations.Nullable;

/** Draws a job's timeline in one line, and says what its memory did. */
public record Chart(JobRecord job) {
    /** What memory did before it ran out. */
    public enum Course {
        GROWING,
        SPIKE,
        UNCLEAR
    }

    private static final int WIDEST = 20;
    private static final int FEWEST_POINTS = 3;
    private static final Span ONE_MOMENT = Span.millis(100);
    private static final double IDLE = 0.05;
    private static final Span LONG_GAP = Span.seconds(10);

    /** A sleeping job is sampled at least every quarter of its age, which is five columns. */
    private static final int LONG_GAP_COLUMNS = 5;

    /** Leaves out the last point of an ended job, which shows only what the job left behind, unless memory ran out. */
    private List<Timeline.Point> points() {
        List<Timeline.Point> all = job.usage().insight().timeline().points();
        boolean whole = all.isEmpty()
                || job.phase() != Phase.ENDED
                || (job.endedAs(Reason.MEMORY_LIMIT)
                        && !job.limits()
                                .memory()
                                .value()
                                .exceeds(all.get(all.size() - 1).memory()));
        if (!whole || all.isEmpty()) {
            return all.subList(0, Math.max(0, all.size() - 1));
        }
        // The points of the shortage and of the kill are one moment, so keep only the last of them.
        Timeline.Point last = all.get(all.size() - 1);
        return all.stream()
                .filter(point ->
                        point.equals(last) || last.at().minus(point.at()).exceeds(ONE_MOMENT))
                .toList();
    }

    /** Null if there are too few points. */
    @Nullable
    public String memory() {
        List<Timeline.Point> points = points();
        if (points.size() < FEWEST_POINTS) {
            return null;
        }
        Size most = Collections.max(Lists.transform(points, Timeline.Point::memory));
        if (Size.mebibytes(1).exceeds(most)) {
            return null;
        }
        boolean roseAtLast = rate(points.get(points.size() - FEWEST_POINTS), points.get(points.size() - 1))
                > rate(points.get(0), points.get(points.size() - 1)) / 10;
        String course = switch (course()) {
            case GROWING -> "growing by " + growth() + (job.verdict() != null && roseAtLast ? " to the end" : "");
            case SPIKE ->
                "a spike at the end, from " + points.get(points.size() - 2).memory();
            case UNCLEAR -> "over time, in samples of up to " + most;
        };
        return draw(points, index -> (double) points.get(index).memory().bytes() / Math.max(1, most.bytes())) + "  "
                + course;
    }

    @Nullable
    public String cpu() {
        Timeline timeline = job.usage().insight().timeline();
        int count = timeline.points().size() - (job.phase() == Phase.ENDED ? 1 : 0);
        // Time that nobody counted would be drawn as idle.
        if (count < FEWEST_POINTS || job.usage().cpu().total() == null) {
            return null;
        }
        double most = Math.min(
                job.cpusHeld(),
                IntStream.range(0, count).mapToDouble(timeline::busyCpus).max().orElseThrow());
        return most < IDLE
                ? null
                : draw(timeline.points().subList(0, count), index -> timeline.busyCpus(index) / job.cpusHeld())
                        + "  over time, up to " + Decimals.rounded(most, 1) + " of "
                        + Text.count(job.cpusHeld(), "CPU");
    }

    @Nullable
    public String gpus() {
        List<Timeline.Point> points = points().stream()
                .filter(point -> point.gpuUtilization() != null)
                .toList();
        return points.size() < FEWEST_POINTS
                ? null
                : draw(points, index -> Objects.requireNonNull(points.get(index).gpuUtilization())) + "  over time";
    }

    /**
     * Memory has a spike if the last point adds over a quarter of it, four times as fast as before. It grows steadily
     * if it rose by over a quarter of its last value and over 8 MiB, and each third of the job's life added over a
     * tenth of that rise.
     */
    public Course course() {
        List<Timeline.Point> points = points();
        if (points.size() < FEWEST_POINTS || job.has(Warning.Kind.PARTLY_SEEN)) {
            return Course.UNCLEAR;
        }
        Timeline.Point last = points.get(points.size() - 1);
        Timeline.Point before = points.get(points.size() - 2);
        double leap = (double) last.memory().bytes() - before.memory().bytes();
        double lastly = rate(points.get(points.size() - FEWEST_POINTS), before);
        if (leap > 0.25 * last.memory().bytes() && rate(before, last) > 4 * lastly) {
            return job.endedAs(Reason.MEMORY_LIMIT) ? Course.SPIKE : Course.UNCLEAR;
        }
        double[] thirds = IntStream.rangeClosed(0, 3)
                .mapToDouble(third -> nearest(points, third / 3.0).memory().bytes())
                .toArray();
        double rise = thirds[3] - thirds[0];
        boolean steady = points.size() > FEWEST_POINTS
                && rise > 0.25 * thirds[3]
                && rise > 8 << 20
                && IntStream.range(0, 3).allMatch(third -> thirds[third + 1] - thirds[third] > rise / 10);
        return steady ? Course.GROWING : Course.UNCLEAR;
    }

    /** Goes by time, because points crowd together while shared memory changes. */
    private static Timeline.Point nearest(List<Timeline.Point> points, double shareOfLife) {
        double first = points.get(0).at().toSeconds();
        double time = first + shareOfLife * (points.get(points.size() - 1).at().toSeconds() - first);
        return Collections.min(
                points, Comparator.comparingDouble(point -> Math.abs(point.at().toSeconds() - time)));
    }

    private String growth() {
        List<Timeline.Point> points = points();
        double rate = Math.max(0, rate(points.get(0), points.get(points.size() - 1)));
        int seconds = rate >= 1 << 20 ? 1 : rate * 60 >= 1 << 20 ? 60 : 3600;
        return Size.mebibytes(Math.max(1, Math.round(rate * seconds / (1 << 20))))
                + (seconds == 1 ? " a second" : seconds == 60 ? " a minute" : " an hour");
    }

    private static double rate(Timeline.Point from, Timeline.Point to) {
        return (to.memory().bytes() - from.memory().bytes())
                / Math.max(0.001, to.at().minus(from.at()).toSeconds());
    }

    /**
     * Each column covers an equal time. It shows its highest point, or the point before it if it has none. In a long
     * gap across which the height changed, as while no agent ran, the columns show a question mark.
     */
    private static String draw(List<Timeline.Point> points, IntToDoubleFunction share) {
        int width = Math.min(WIDEST, 2 * points.size() - 1);
        double step = points.get(points.size() - 1).at().toSeconds() / width;
        StringBuilder line = new StringBuilder();
        int next = 0;
        for (int column = 1; column <= width; column++) {
            int first = next;
            while (next < points.size()
                    && (column == width || points.get(next).at().toSeconds() <= column * step)) {
                next++;
            }
            OptionalDouble highest =
                    IntStream.range(first, next).mapToDouble(share).max();
            if (highest.isPresent()) {
                line.append(block(highest.getAsDouble()));
            } else {
                int before = Math.max(0, next - 1);
                char last = block(share.applyAsDouble(before));
                Span gap = points.get(next).at().minus(points.get(before).at());
                boolean isLong = gap.exceeds(LONG_GAP) && gap.toSeconds() > LONG_GAP_COLUMNS * step;
                line.append(isLong && last != block(share.applyAsDouble(next)) ? '?' : last);
            }
        }
        return line.toString();
    }

    private static char block(double height) {
        return Lines.BLOCKS.charAt((int) Math.round(Math.max(0, Math.min(1, height)) * (Lines.BLOCKS.length() - 1)));
    }
}
