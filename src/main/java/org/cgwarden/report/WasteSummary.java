package org.cgwarden.report;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.common.base.Joiner;
import java.io.IOException;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/** Groups of jobs, ranked by the core-hours and then the memory that they held and did not use. What is unknown is not waste. */
public final class WasteSummary {
    private static final List<String> KEYS =
            List.of("jobs", "killed", "core_hours", "wasted_core_hours", "memory_gib_hours", "wasted_memory_gib_hours");
    private static final List<String> ENOUGH = List.of("enough_memory_bytes", "enough_slots", "enough_wall_seconds");
    private static final double HOUR = 3600;
    private static final double GIB = 1 << 30;

    /** Owners choose names, and can give each job its own. */
    private static final int MOST_GROUPS = 50_000;

    private final Grouping by;
    private final Map<Object, Group> groups = new LinkedHashMap<>();

    private static final class Group {
        private final @Nullable String name;
        private long jobs;
        private long killed;
        private double coreHours;
        private double wastedCoreHours;
        private double memoryHours;
        private double wastedMemoryHours;
        private Needs needs = new Needs(Size.ZERO, 1L, Span.ZERO);

        Group(@Nullable String name) {
            this.name = name;
        }
    }

    public WasteSummary(Grouping by) {
        this.by = by;
    }

    public void add(JobRecord job) {
        String name = by.of(job.facts());
        Object key = by == Grouping.USER ? job.facts().uid() : Optional.ofNullable(name);
        Group group = groups.size() < MOST_GROUPS || groups.containsKey(key)
                ? groups.computeIfAbsent(key, any -> new Group(name))
                : groups.computeIfAbsent(this, any -> new Group("(others)"));
        group.jobs++;
        group.killed += job.wasKilled() ? 1 : 0;
        double held = job.active().toSeconds() * job.cpusHeld() / HOUR;
        group.coreHours += held;
        group.wastedCoreHours += held * (1 - Objects.requireNonNullElse(job.cpuEfficiency(), 1.0));
        Size limit = job.limits().memory().value();
        if (!limit.isUnlimited()) {
            double hours = job.wall().toSeconds() / HOUR;
            Size needed = Objects.requireNonNullElse(new MemoryUse(job).needed(), limit);
            group.memoryHours += hours * limit.bytes() / GIB;
            group.wastedMemoryHours += hours * Math.max(0, limit.bytes() - needed.bytes()) / GIB;
        }
        if (by == Grouping.NAME) {
            group.needs = group.needs.and(Needs.of(job));
        }
    }

    public void printTable(PrintWriter out, boolean coloured) {
        Table table = new Table(
                out,
                coloured,
                by.name(),
                ">JOBS",
                ">KILLED",
                ">CORE-HOURS",
                ">WASTED",
                ">GIB-HOURS",
                ">WASTED",
                "ENOUGH FOR ALL");
        if (by != Grouping.NAME) {
            table.hide("ENOUGH FOR ALL");
        }
        for (Group group : ranked()) {
            Needs needs = group.needs;
            String enough = Joiner.on(", ")
                    .skipNulls()
                    .join(
                            needs.memory() == null ? null : Dialect.roundedUp(needs.memory()),
                            needs.slots() == null ? null : Text.count(needs.slots(), "slot"),
                            needs.time() == null
                                    ? null
                                    : Span.seconds(
                                            60 * (long) Math.ceil(needs.time().toSeconds() / 60)));
            table.row(
                    group.name,
                    group.jobs,
                    group.killed,
                    figure(group.coreHours),
                    wasted(group.wastedCoreHours, group.coreHours),
                    figure(group.memoryHours),
                    wasted(group.wastedMemoryHours, group.memoryHours),
                    enough.isEmpty() ? null : enough);
        }
        table.finish();
    }

    public void printCsv(PrintWriter out) {
        Csv csv = new Csv(out, keys());
        ranked().forEach(group -> csv.row(values(group).toArray()));
        csv.finish();
    }

    public void write(JsonGenerator json) throws IOException {
        List<String> keys = keys();
        json.writeStartArray();
        for (Group group : ranked()) {
            json.writeStartObject();
            List<@Nullable Object> values = values(group);
            for (int index = 0; index < keys.size(); index++) {
                json.writeObjectField(keys.get(index), values.get(index));
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private List<String> keys() {
        return Stream.of(List.of(by.word()), KEYS, by == Grouping.NAME ? ENOUGH : List.<String>of())
                .flatMap(List::stream)
                .toList();
    }

    private List<@Nullable Object> values(Group group) {
        Size memory = group.needs.memory();
        Span time = group.needs.time();
        return Arrays.<@Nullable Object>asList(
                        group.name,
                        group.jobs,
                        group.killed,
                        group.coreHours,
                        group.wastedCoreHours,
                        group.memoryHours,
                        group.wastedMemoryHours,
                        memory == null ? null : memory.bytes(),
                        group.needs.slots(),
                        time == null ? null : (long) Math.ceil(time.toSeconds()))
                .subList(0, keys().size());
    }

    private List<Group> ranked() {
        return groups.values().stream()
                .sorted(Comparator.<Group>comparingDouble(group -> -group.wastedCoreHours)
                        .thenComparingDouble(group -> -group.wastedMemoryHours))
                .toList();
    }

    private static String wasted(double part, double whole) {
        return whole == 0 ? "-" : figure(part) + " (" + Words.percent(part / whole) + ")";
    }

    private static String figure(double hours) {
        return hours >= 1
                ? Decimals.rounded(hours, hours < 100 ? 1 : 0)
                : BigDecimal.valueOf(hours)
                        .round(new MathContext(2))
                        .stripTrailingZeros()
                        .toPlainString();
    }
}
