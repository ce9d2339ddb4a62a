package org.cgwarden.report;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.report.listing.Figure;
import org.jspecify.annotations.Nullable;

/** Sums up an array's tasks and points out the odd ones. It keeps only a few numbers for each task. */
public final class ArrayReport {
    private static final int MOST_NAMED = 8;
    private static final int FEWEST_TO_COMPARE = 3;

    /** Bounds the list of outcomes: an owner who edits the archive can give each task a different reason. */
    private static final int MOST_OUTCOMES = 32;

    /** A task is odd if it differs from the median by this factor, and by at least one of the amounts below. */
    private static final double ODD_FACTOR = 3;

    private static final long ODD_NANOS = Span.seconds(1).nanos();
    private static final long ODD_BYTES = Size.mebibytes(32).bytes();
    private static final long ODD_PERCENT = 30;

    /** Stands for a figure that is not known. */
    public static final long UNKNOWN = -1;

    private final JobId array;
    private final List<Task> tasks = new ArrayList<>();
    private final Map<String, Integer> outcomes = new TreeMap<>();
    private @Nullable Totals totals;
    private @Nullable JobRecord hungriest;
    private @Nullable JobRecord longest;
    private Figure<Span> cpuTime = new Figure<>(null, true);
    private boolean lacksNodes;
    private boolean lacksPeaks;
    private Needs needs = new Needs(Size.ZERO, 1L, Span.ZERO);
    private final SortedSet<Long> failed = new TreeSet<>();

    /** The figures are in nanoseconds, bytes and percent. {@code trouble} is null if the task runs or ended well. */
    public record Task(JobId id, @Nullable String trouble, boolean endedWell, long wall, long memory, long efficiency) {
        /** Puts task 9 before task 10. */
        public static final Comparator<Task> BY_ID = Comparator.comparing(
                task -> task.id().text(),
                Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder()));
    }

    public ArrayReport(JobId array) {
        this.array = array;
    }

    public void add(WholeJob whole) {
        whole.nodes().forEach(this::addToTotals);
        JobRecord job = whole.record();
        boolean badStatus = job.completedButFailed() && job.exitStatus() != null;
        String outcome = badStatus ? "failed" : whole.outcome();
        if (outcomes.size() >= MOST_OUTCOMES && !outcomes.containsKey(outcome)) {
            outcome = "other";
        }
        boolean well = job.endedAs(Reason.COMPLETED) && !badStatus && !whole.lostProcess();
        String trouble = well || job.verdict() == null ? null : badStatus ? "exit status " + job.exitStatus() : outcome;
        outcomes.merge(outcome, 1, Integer::sum);
        Double efficiency = whole.efficiency();

        tasks.add(new Task(
                job.facts().id(),
                trouble,
                well,
                active(job),
                needed(job),
                efficiency == null ? UNKNOWN : Math.round(efficiency * 100)));
        cpuTime = cpuTime.plus(whole.cpuTime(), Span::plus);
        lacksNodes |= whole.lacksNodes();
        lacksPeaks |= needed(job) != UNKNOWN && !whole.memory().exact();
        noteNeeds(whole);
    }

    private void noteNeeds(WholeJob whole) {
        JobRecord job = whole.record();
        JobRecord one = whole.fullest();
        if (hungriest == null || needed(one) > needed(hungriest)) {
            hungriest = one;
        }
        if (longest == null || active(job) > active(longest)) {
            longest = job;
        }
        needs = needs.and(job.verdict() == null ? Needs.DOUBT : whole.needs());
        Long index =
                Longs.tryParse(job.facts().id().text().substring(array.text().length() + 1));
        boolean hasFailed =
                job.hasFailed() || (job.verdict() != null && job.exitStatus() == null && whole.lostProcess());
        if (hasFailed && index != null && index < Long.MAX_VALUE) {
            failed.add(index);
        }
    }

    private void addToTotals(JobRecord node) {
        if (totals == null) {
            totals = new Totals(node);
        } else {
            totals.add(node);
        }
    }

    public Optional<Totals> totals() {
        return Optional.ofNullable(totals);
    }

    /** The report, with no trailing newline. At least one task must have been added. */
    public String text() {
        return Lines.wrapped(rows());
    }

    public List<Task> tasks() {
        return Collections.unmodifiableList(tasks);
    }

    /** The report, not yet wrapped. */
    String rows() {
        Totals sum = totals().orElseThrow();
        JobRecord all = sum.record(array);
        StringBuilder text =
                new StringBuilder("cgwarden: array " + array + ", " + Text.count(tasks.size(), "task") + ": ");
        text.append(outcomes.entrySet().stream()
                .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
                .map(outcome -> outcome.getValue() + " " + outcome.getKey())
                .collect(Collectors.joining(", ")));
        text.append(Words.row("ran", JobReport.period(all)));
        String gauge = sum.efficiency() == null || lacksNodes ? "" : JobReport.gauge(sum.efficiency());
        String cpu = new Figure<>(cpuTime.value(), cpuTime.exact() && !lacksNodes).of("CPU time");
        text.append(Words.row("cpu", cpuTime.value() == null ? "unknown" : gauge + cpu + " in all"))
                .append(Words.row(
                        "memory", largest() + (lacksPeaks ? "at least " : "") + spread(Task::memory, Size::new)))
                .append(Words.row("wall", spread(Task::wall, Span::new)));
        troubled(text);
        odd(text, Task::wall, ODD_NANOS, nanos -> "ran for " + new Span(nanos));
        odd(text, Task::memory, ODD_BYTES, bytes -> "used " + new Size(bytes));
        odd(text, Task::efficiency, ODD_PERCENT, percent -> "was " + percent + "% efficient");
        if (!failed.isEmpty()) {
            text.append(Words.row("rerun", Dialect.of(all).askForTasks(failed)));
        }
        // One request serves every task, so advice to ask for less must suit all tasks.
        if (all.bearsAdvice()) {
            Needs butTime = new Needs(needs.memory(), needs.slots(), null);
            List<Advice.Piece> advice =
                    new ArrayList<>(Advice.on(Objects.requireNonNull(hungriest), butTime, "the largest task"));
            advice.addAll(Savings.onTime(Objects.requireNonNull(longest), needs, "the longest task"));
            text.append(AdviceText.full(all, advice));
        }
        if (sum.decisive().wasKilled()) {
            text.append("\n\n").append(OwnerText.ofKill(sum.decisive()));
        }
        return text.toString();
    }

    /** Shows how much of its limit the largest task used. Empty if any task's memory is unknown. */
    private String largest() {
        JobRecord task = Objects.requireNonNull(hungriest);
        Size limit = task.limits().memory().value();
        return limit.isUnlimited() || needed(task) == UNKNOWN || sorted(tasks, Task::memory).length < tasks.size()
                ? ""
                : JobReport.gauge(new Size(needed(task)), limit) + "of " + limit + " in the largest task"
                        + Words.row("", "");
    }

    private void troubled(StringBuilder text) {
        tasks.stream()
                .filter(task -> task.trouble() != null)
                .sorted(Task.BY_ID)
                .collect(Collectors.groupingBy(
                        Task::trouble, TreeMap::new, Collectors.mapping(Task::id, Collectors.toList())))
                .forEach((trouble, ids) -> text.append(Words.row("odd", trouble + ": " + Words.some(ids, MOST_NAMED))));
    }

    private void odd(StringBuilder text, ToLongFunction<Task> measure, long least, LongFunction<String> phrase) {
        List<Task> well = tasks.stream()
                .filter(task -> task.endedWell() && measure.applyAsLong(task) != UNKNOWN)
                .toList();
        if (well.size() < FEWEST_TO_COMPARE) {
            return;
        }
        long median = median(sorted(well, measure));
        ToLongFunction<Task> distance = task -> Math.abs(measure.applyAsLong(task) - median);
        List<Task> odd = well.stream()
                .filter(task -> distance.applyAsLong(task) >= least)
                .filter(task -> measure.applyAsLong(task) >= median * ODD_FACTOR
                        || measure.applyAsLong(task) * ODD_FACTOR <= median)
                .sorted(Comparator.comparingLong(distance).reversed())
                .toList();
        if (!odd.isEmpty()) {
            List<String> named =
                    Lists.transform(odd, task -> task.id() + " " + phrase.apply(measure.applyAsLong(task)));
            text.append(Words.row(
                    "odd", Words.some(named, FEWEST_TO_COMPARE) + "; the median task " + phrase.apply(median)));
        }
    }

    private String spread(ToLongFunction<Task> measure, LongFunction<Object> amount) {
        long[] known = sorted(tasks, measure);
        if (known.length == 0) {
            return "unknown";
        }
        int unknown = tasks.size() - known.length;
        return amount.apply(known[0]) + " to " + amount.apply(known[known.length - 1]) + " a task, median "
                + amount.apply(median(known)) + (unknown == 0 ? "" : "; unknown for " + Text.count(unknown, "task"));
    }

    private static long[] sorted(List<Task> tasks, ToLongFunction<Task> measure) {
        return tasks.stream()
                .mapToLong(measure)
                .filter(value -> value != UNKNOWN)
                .sorted()
                .toArray();
    }

    private static long median(long[] sorted) {
        return sorted[(sorted.length - 1) / 2];
    }

    private static long active(JobRecord job) {
        Span active = job.active();
        return active == null ? UNKNOWN : active.nanos();
    }

    private static long needed(JobRecord job) {
        Size needed = new MemoryUse(job).needed();
        return needed == null ? UNKNOWN : needed.bytes();
    }
}
