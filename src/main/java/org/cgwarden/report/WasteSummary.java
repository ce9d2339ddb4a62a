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
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.Uid;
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

    private static final int MOST_BYTES = 16 << 20;
    private static final int BYTES_PER_GROUP = 280;

    private final Grouping by;
    private final LongConsumer reserve;
    private final Map<Object, Group> groups = new LinkedHashMap<>();
    private long bytes;
    private boolean overflowed;

    /** What some jobs add up to. What would have been enough for each of them is null if any leaves doubt. */
    public record Sums(
            long jobs,
            long killed,
            double coreHours,
            double wastedCoreHours,
            double memoryHours,
            double wastedMemoryHours,
            @Nullable Long enoughMemoryBytes,
            @Nullable Long enoughSlots,
            @Nullable Long enoughWallSeconds) {

        public static Sums of(JobRecord job) {
            return of(job, Needs.of(job));
        }

        private static Sums of(JobRecord job, Needs needs) {
            // Hours that are not known are left out of the sums.
            Span active = job.active();
            Span wall = job.wall();
            double held = active == null ? 0 : active.toSeconds() * job.cpusHeld() / HOUR;
            Size limit = job.limits().memory().value();
            double hours = limit.isUnlimited() || wall == null ? 0 : wall.toSeconds() / HOUR;
            Size needed = Objects.requireNonNullElse(new MemoryUse(job).needed(), limit);
            return new Sums(
                    1,
                    job.wasKilled() ? 1 : 0,
                    held,
                    held * (1 - Objects.requireNonNullElse(job.cpuEfficiency(), 1.0)),
                    hours * limit.bytes() / GIB,
                    hours * Math.max(0, limit.bytes() - needed.bytes()) / GIB,
                    needs.memory() == null ? null : needs.memory().bytes(),
                    needs.slots(),
                    needs.time() == null ? null : (long) Math.ceil(needs.time().toSeconds()));
        }

        private Sums plus(Sums other) {
            return new Sums(
                    jobs + other.jobs,
                    killed + other.killed,
                    coreHours + other.coreHours,
                    wastedCoreHours + other.wastedCoreHours,
                    memoryHours + other.memoryHours,
                    wastedMemoryHours + other.wastedMemoryHours,
                    most(enoughMemoryBytes, other.enoughMemoryBytes),
                    most(enoughSlots, other.enoughSlots),
                    most(enoughWallSeconds, other.enoughWallSeconds));
        }

        private static @Nullable Long most(@Nullable Long one, @Nullable Long other) {
            return one == null || other == null ? null : Math.max(one, other);
        }
    }

    private record Group(@Nullable String name, Sums sums) {}

    /** {@code reserve} hears how many bytes each new group takes. */
    public WasteSummary(Grouping by, LongConsumer reserve) {
        this.by = by;
        this.reserve = reserve;
    }

    public Grouping by() {
        return by;
    }

    public boolean isEmpty() {
        return groups.isEmpty();
    }

    /** Says if there were too many groups. */
    public Optional<String> warning() {
        return overflowed
                ? Optional.of("only " + (groups.size() - 1) + " groups are named, and the rest count as (others):"
                        + " choose fewer jobs with --since, --until or --user")
                : Optional.empty();
    }

    /** Only a summary by name shows what would have been enough, which takes time to work out. */
    public Sums sumsOf(JobRecord job) {
        return Sums.of(job, by == Grouping.NAME ? Needs.of(job) : Needs.DOUBT);
    }

    /** {@code owner} counts only in a summary by user. */
    public void add(@Nullable String name, Uid owner, Sums sums) {
        Object key = by == Grouping.USER ? owner : Optional.ofNullable(name);
        if (!groups.containsKey(key)) {
            overflowed |= groups.size() >= MOST_GROUPS || bytes >= MOST_BYTES;
            long more =
                    overflowed ? 0 : BYTES_PER_GROUP + 2L * String.valueOf(name).length();
            reserve.accept(more);
            bytes += more;
        }
        boolean fits = !overflowed || groups.containsKey(key);
        groups.merge(
                fits ? key : this,
                new Group(fits ? name : "(others)", sums),
                (old, more) -> new Group(old.name, old.sums.plus(more.sums)));
    }

    public void printTable(PrintWriter out, boolean coloured, boolean narrow) {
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
        if (narrow) {
            table.narrowedBy("GIB-HOURS", "CORE-HOURS", "KILLED");
        }
        for (Group group : ranked()) {
            Sums sums = group.sums;
            String enough = Joiner.on(", ")
                    .skipNulls()
                    .join(
                            sums.enoughMemoryBytes == null ? null : Dialect.roundedUp(new Size(sums.enoughMemoryBytes)),
                            sums.enoughSlots == null ? null : Text.count(sums.enoughSlots, "slot"),
                            sums.enoughWallSeconds == null
                                    ? null
                                    : Span.seconds((sums.enoughWallSeconds + 59) / 60 * 60));
            table.row(
                    group.name,
                    sums.jobs,
                    sums.killed,
                    figure(sums.coreHours),
                    wasted(sums.wastedCoreHours, sums.coreHours),
                    figure(sums.memoryHours),
                    wasted(sums.wastedMemoryHours, sums.memoryHours),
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
        Sums sums = group.sums;
        return Arrays.<@Nullable Object>asList(
                        group.name,
                        sums.jobs,
                        sums.killed,
                        sums.coreHours,
                        sums.wastedCoreHours,
                        sums.memoryHours,
                        sums.wastedMemoryHours,
                        sums.enoughMemoryBytes,
                        sums.enoughSlots,
                        sums.enoughWallSeconds)
                .subList(0, keys().size());
    }

    private List<Group> ranked() {
        return groups.values().stream()
                .sorted(Comparator.<Group>comparingDouble(group -> -group.sums.wastedCoreHours)
                        .thenComparingDouble(group -> -group.sums.wastedMemoryHours)
                        .thenComparing(group -> String.valueOf(group.name)))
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
