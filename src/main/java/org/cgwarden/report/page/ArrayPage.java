package org.cgwarden.report.page;

import com.google.common.collect.Lists;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.DoubleFunction;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;
import org.cgwarden.report.ArrayReport;
import org.cgwarden.report.ArrayReport.Task;
import org.cgwarden.report.Findings;
import org.cgwarden.report.page.Plot.Swatch;
import org.jspecify.annotations.Nullable;

/** The page of an array: how its tasks spread, and which failed. */
public final class ArrayPage {
    private static final int MOST_SQUARES = 2000;
    private static final int MOST_LISTED = 200;
    private static final int BINS = 24;
    private static final Swatch WELL = new Swatch("good", "ended well");
    private static final Swatch RUNNING = new Swatch("open", "running");
    private static final Swatch FAILED = new Swatch("bad", "did not end well");

    private ArrayPage() {}

    record Model(
            String title,
            String tone,
            Findings findings,
            List<Findings> firstKill,
            List<Square> squares,
            List<Swatch> keys,
            List<Plot> plots,
            List<Line> failed,
            int unlisted,
            String dateline) {
        boolean hasUnlisted() {
            return unlisted > 0;
        }
    }

    record Square(String style, String text) {}

    /** A row of the table of failed tasks. */
    record Line(JobId id, @Nullable String trouble, String wall, String memory, String efficiency) {}

    /** The array must have a task. {@code asOf} is when other nodes sent the figures of running tasks. */
    public static void write(ArrayReport array, JobId id, @Nullable Instant asOf, PrintWriter out) {
        List<Task> tasks = array.tasks().stream().sorted(Task.BY_ID).toList();
        List<Task> failed =
                tasks.stream().filter(task -> task.trouble() != null).toList();
        List<Findings> findings = Findings.of(array);
        Page.write(
                "array",
                new Model(
                        "Array " + id,
                        failed.isEmpty() ? (tasks.stream().allMatch(Task::endedWell) ? "good" : "open") : "poor",
                        findings.get(0),
                        findings.subList(1, findings.size()),
                        tasks.size() > MOST_SQUARES ? List.of() : Lists.transform(tasks, ArrayPage::square),
                        tasks.stream().map(ArrayPage::key).distinct().toList(),
                        List.of(
                                spread("Tasks by wall time", tasks, Task::wall, 1e9, Axis::ofSeconds),
                                spread("Tasks by memory needed", tasks, Task::memory, 1, Axis::ofBytes),
                                spread(
                                        "Tasks by CPU efficiency",
                                        tasks,
                                        Task::efficiency,
                                        1,
                                        unused -> Axis.ofPercent(100))),
                        failed.stream().limit(MOST_LISTED).map(ArrayPage::line).toList(),
                        failed.size() - MOST_LISTED,
                        Page.dateline(asOf)),
                out);
    }

    private static Swatch key(Task task) {
        return task.endedWell() ? WELL : task.trouble() == null ? RUNNING : FAILED;
    }

    private static Square square(Task task) {
        return new Square(
                key(task).style(),
                task.id() + ": "
                        + Objects.requireNonNullElse(task.trouble(), key(task).text()));
    }

    private static Line line(Task task) {
        return new Line(
                task.id(),
                task.trouble(),
                shown(task.wall(), Span::new),
                shown(task.memory(), Size::new),
                shown(task.efficiency(), percent -> percent + "%"));
    }

    private static String shown(long figure, LongFunction<Object> amount) {
        return figure == ArrayReport.UNKNOWN ? "-" : amount.apply(figure).toString();
    }

    /** A histogram. One unit of the axis is {@code unit} of the measure. */
    private static Plot spread(
            String title, List<Task> tasks, ToLongFunction<Task> measure, double unit, DoubleFunction<Axis> scale) {
        List<Task> known = tasks.stream()
                .filter(task -> measure.applyAsLong(task) != ArrayReport.UNKNOWN)
                .toList();
        if (known.isEmpty()) {
            return Plot.blank(title, "It is unknown for every task.");
        }
        Axis axis = scale.apply(
                1.02 * (double) known.stream().mapToLong(measure).max().orElseThrow() / unit);
        double width = axis.end() / BINS;
        // The bars are stacked: each kind's height includes the kinds beneath it, which are then drawn over it.
        List<Swatch> downwards = List.of(RUNNING, WELL, FAILED);
        int[][] heights = new int[downwards.size()][BINS];
        for (Task task : known) {
            int bin = Math.min(BINS - 1, (int) ((double) measure.applyAsLong(task) / unit / width));
            IntStream.rangeClosed(0, downwards.indexOf(key(task))).forEach(kind -> heights[kind][bin]++);
        }
        Plot plot = new Plot(
                title,
                axis,
                Axis.ofNumbers(1.1 * Arrays.stream(heights[0]).max().orElseThrow(), 1));
        Set<Swatch> present = known.stream().map(ArrayPage::key).collect(Collectors.toSet());
        for (Swatch key : downwards.stream().filter(present::contains).toList()) {
            for (int bin = 0; bin < BINS; bin++) {
                plot.column(key, (bin + 0.08) * width, (bin + 0.92) * width, heights[downwards.indexOf(key)][bin]);
            }
        }
        if (known.size() < tasks.size()) {
            plot.notes.add("It is unknown for " + Text.count(tasks.size() - known.size(), "task") + ".");
        }
        return plot;
    }
}
