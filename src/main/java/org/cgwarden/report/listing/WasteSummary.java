package org.cgwarden.report.listing;

import com.google.common.base.Joiner;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobRecord;
import org.jspecify.annotations.Nullable;

/**
 * Groups of jobs, ranked by the core-hours and then the memory that they held and did not use. Hours of unknown use do
 * not count as waste.
 */
public final class WasteSummary {
    /** Bounds the summary's memory, because an owner can give each job a different name. */
    private static final int MOST_GROUPS = 50_000;

    private static final int MOST_BYTES = 23 << 20;
    private static final int BYTES_PER_GROUP = 400;

    private final List<Grouping> by;
    private final LongConsumer reserve;
    private final Map<List<?>, Group> groups = new LinkedHashMap<>();
    private final Group others;
    private final Group total;
    private @Nullable JobCounter<Group> counter;
    private long bytes;
    private boolean overflowed;

    public static final class Group {
        private final List<@Nullable String> names;
        private Sums sums = Sums.NONE;

        private Group(List<@Nullable String> names) {
            this.names = names;
        }

        /**
         * One name for each of {@link WasteSummary#by}, or null where the jobs have none. Some names are owners' text.
         */
        public List<@Nullable String> names() {
            return names;
        }

        public Sums sums() {
            return sums;
        }
    }

    /** {@code reserve} is called with the bytes that the summary takes as it grows. */
    public WasteSummary(List<Grouping> by, LongConsumer reserve) {
        this.by = List.copyOf(by);
        this.reserve = reserve;
        others = new Group(Collections.nCopies(by.size(), "(others)"));
        total = new Group(List.of());
    }

    public List<Grouping> by() {
        return by;
    }

    /** The names of the keys for people: where all jobs are Slurm's, a queue is a partition. */
    public List<String> headings() {
        return Lists.transform(
                by, key -> key == Grouping.QUEUE ? total.sums.dialect().queue() : key.word());
    }

    public boolean isEmpty() {
        return groups.isEmpty();
    }

    /** The group that wasted most comes first. By month or day, periods come in order, each with its own ranking. */
    public List<Group> groups() {
        Comparator<Group> order = (unusedOne, unusedOther) -> 0;
        for (Grouping period : by.stream().filter(Grouping::isPeriod).toList()) {
            order = order.thenComparing(group -> String.valueOf(group.names.get(by.indexOf(period))));
        }
        return Stream.concat(groups.values().stream(), overflowed ? Stream.of(others) : Stream.empty())
                .sorted(order.thenComparingDouble(group -> -group.sums.get(Sums.Column.WASTED_CORE_HOURS))
                        .thenComparingDouble(group -> -group.sums.get(Sums.Column.WASTED_MEMORY_GIB_HOURS))
                        .thenComparing(
                                group -> Joiner.on(' ').useForNull("null").join(group.names)))
                .toList();
    }

    /** A job whose nodes are in several groups is one distinct job here. */
    public Sums total() {
        return total.sums;
    }

    /** Warns if there were too many groups or records. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        String remedy = ": choose fewer jobs with --since, --until or --user";
        if (overflowed) {
            warnings.add("only " + groups.size() + " groups are named, and the rest count as (others)" + remedy);
        }
        if (total.sums.value(Sums.Column.DISTINCT_JOBS) == null) {
            warnings.add("the hours are complete, but with more than " + JobCounter.CAPACITY
                    + " records the nodes of a job are counted apart" + remedy);
        }
        return warnings;
    }

    /**
     * Only a summary by name shows what to ask for, which takes time to work out. Unlike {@code suggest}, it counts
     * each node's record as a run and ignores the site's maximum, so that a database can add the rows up.
     */
    public Sums sumsOf(JobRecord job) {
        return Sums.of(job, by.contains(Grouping.NAME) ? PastRuns.of(job) : PastRuns.NONE);
    }

    /** {@code owner} counts only in a summary by user. */
    public void add(List<@Nullable String> names, Uid owner, Sums sums) {
        Group group = groupOf(names, owner);
        group.sums = group.sums.plus(sums);
        total.sums = total.sums.plus(sums);
    }

    private Group groupOf(List<@Nullable String> names, Uid owner) {
        List<@Nullable Object> key = new ArrayList<>(names);
        if (by.contains(Grouping.USER)) {
            key.set(by.indexOf(Grouping.USER), owner);
        }
        Group group = groups.get(key);
        overflowed |= group == null && (groups.size() >= MOST_GROUPS || bytes >= MOST_BYTES);
        if (group == null && !overflowed) {
            long more = BYTES_PER_GROUP + 2L * names.toString().length();
            reserve.accept(more);
            bytes += more;
            group = new Group(names);
            groups.put(key, group);
        }
        return group == null ? others : group;
    }

    /** From now on records may come from several nodes, and {@link #finish} counts each job once. */
    public void expectSeveralNodes() {
        counter = new JobCounter<>(reserve, job -> {
            countOnce(total, job);
            job.stream().collect(Collectors.groupingBy(JobCounter.Entry::group)).forEach(WasteSummary::countOnce);
        });
    }

    /** Notes which job and node an added record belongs to. */
    public void noteNode(List<@Nullable String> names, Uid owner, JobCounter.Part part) {
        if (counter != null) {
            counter.add(groupOf(names, owner), part);
        }
    }

    /** As {@link #noteNode} and after it, for records that come sorted by id, owner and attempt. */
    public void noteSortedNode(List<@Nullable String> names, Uid owner, JobCounter.Part part) {
        if (counter != null) {
            counter.addSorted(groupOf(names, owner), part);
        }
    }

    private static void countOnce(Group group, List<JobCounter.Entry<Group>> nodes) {
        double killed =
                (double) nodes.stream().filter(node -> node.part().killed()).count();
        group.sums = group.sums.withMoreJobs(1.0 - nodes.size(), Math.min(0, 1 - killed));
    }

    public void finish() {
        if (counter != null && !counter.finish()) {
            for (Group group : Iterables.concat(groups.values(), List.of(others, total))) {
                group.sums = group.sums.withMoreJobs(Double.NaN, Double.NaN);
            }
        }
        counter = null;
    }
}
