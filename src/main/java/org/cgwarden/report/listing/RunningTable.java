package org.cgwarden.report.listing;

import com.google.common.base.Splitter;
import com.google.common.collect.Sets;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.Words;
import org.cgwarden.report.layout.Table;
import org.jspecify.annotations.Nullable;

/**
 * Running jobs, with their use against their limits. To save memory, the table keeps each job's row and not its record.
 */
public final class RunningTable {
    /** What one row holds in memory, besides its text. */
    private static final int BYTES_PER_ROW = 300;

    private static final String[] HEADINGS = ("JOB USER QUEUE NODE STATE MODE >SLOTS CPUS >CPU-TIME >EFF >MEMORY >PEAK"
                    + " >WALL >IDLE >GPUS >GPU-IDLE >SUSPENDED >UPDATED")
            .split(" ");

    private final boolean cluster;
    private final @Nullable RunningOrder order;
    private final LongConsumer reserve;
    private final Instant now = Instant.now();
    private final List<Row> rows = new ArrayList<>();
    private boolean allSlurms = true;

    /** The columns in which no job has had a value to show so far. */
    private final Set<String> blank = Sets.newHashSet("MODE", "IDLE", "GPUS", "GPU-IDLE", "SUSPENDED");

    /**
     * {@code texts} are separated by tabs, which no cell holds. A string for each cell would take five times the
     * memory.
     */
    private record Row(RunningOrder.Place place, String texts, List<Table.Colour> colours) {}

    /**
     * With no order, jobs stay in the order of adding. {@code reserve} is called with the bytes that each row takes.
     */
    public RunningTable(boolean cluster, @Nullable RunningOrder order, LongConsumer reserve) {
        this.cluster = cluster;
        this.order = order;
        this.reserve = reserve;
        if (cluster) {
            blank.remove("IDLE");
            blank.add("STATE");
        }
    }

    public boolean isEmpty() {
        return rows.isEmpty();
    }

    public void add(RunningJob job) {
        JobRecord record = job.whole().record();
        allSlurms &= record.facts().isFrom(Scheduler.SLURM);
        Table.Cell state = state(job);
        showIf(!state.text().equals("running"), "STATE");
        // Beside Slurm's cgroups every job is watched, so a cluster's table does not show the column for that.
        showIf(record.facts().mode() != Mode.ENFORCE || (record.watched() && !cluster), "MODE");
        showIf(isPositive(job.idle()), "IDLE");
        showIf(cluster && job.gpus() > 0, "GPUS");
        showIf(cluster ? job.gpus() > 0 : isPositive(job.gpuIdle()), "GPU-IDLE");
        showIf(!record.suspended().equals(Suspended.NEVER), "SUSPENDED");

        List<Table.Cell> cells = cells(job, state);
        String texts = cells.stream().map(Table.Cell::text).collect(Collectors.joining("\t"));
        reserve.accept(BYTES_PER_ROW + 2L * texts.length());
        rows.add(new Row(
                order == null ? new RunningOrder.Place("", 0) : order.placeOf(job),
                texts,
                cells.stream().map(Table.Cell::colour).toList()));
    }

    private void showIf(boolean telling, String heading) {
        if (telling) {
            blank.remove(heading);
        }
    }

    private static boolean isPositive(@Nullable Span time) {
        return time != null && time.exceeds(Span.ZERO);
    }

    private List<Table.Cell> cells(RunningJob job, Table.Cell state) {
        WholeJob whole = job.whole();
        JobRecord record = whole.record();
        JobFacts facts = record.facts();
        Limits limits = record.limits();
        return List.of(
                plain(facts.id()),
                plain(facts.user()),
                plain(facts.queue()),
                plain(job.nodes()),
                state,
                plain(facts.mode().word()),
                plain(facts.slots()),
                plain(record.cpus()),
                against(whole.cpuTime(), limits.cpuTime()),
                plain(Words.percent(whole.efficiency())),
                against(new Figure<>(job.memory(), true), limits.memory()),
                plain(brief(record.usage().memory().peak())),
                against(new Figure<>(record.active(), true), limits.wallTime()),
                against(new Figure<>(job.idle(), true), limits.idleTime()),
                plain(record.has(Warning.Kind.GPUS_UNKNOWN) ? null : job.gpus()),
                job.gpus() == 0 ? plain(null) : against(new Figure<>(job.gpuIdle(), true), limits.gpuIdleTime()),
                plain(brief(record.suspended().total())),
                updated(job));
    }

    private static Table.Cell plain(@Nullable Object value) {
        return new Table.Cell(value == null ? "-" : Text.printable(value.toString()), Table.Colour.PLAIN);
    }

    private static Table.Cell state(RunningJob job) {
        JobRecord record = job.whole().record();
        if (job.isSilent()) {
            return new Table.Cell("silent", Table.Colour.RED);
        }
        return record.suspended().now()
                ? new Table.Cell("suspended", Table.Colour.YELLOW)
                : new Table.Cell(
                        Text.printable(job.whole().outcome()),
                        record.phase() == Phase.RUNNING ? Table.Colour.PLAIN : Table.Colour.RED);
    }

    private Table.Cell updated(RunningJob job) {
        long age = Duration.between(Objects.requireNonNullElse(job.asOf(), now), now)
                .toSeconds();
        return new Table.Cell(
                brief(Span.seconds(Math.max(0, age))) + " ago", job.isSilent() ? Table.Colour.RED : Table.Colour.PLAIN);
    }

    /** Writes an amount as an option takes it: 350M, 1h30m. */
    static String brief(@Nullable Object amount) {
        return amount == null
                ? "-"
                : amount.toString().replace("iB", "").replace("min", "m").replace(" ", "");
    }

    private static <T extends Amount<T>> Table.Cell against(Figure<T> figure, Limit<T> limit) {
        T used = figure.value();
        String text = brief(figure) + (limit.isSet() ? "/" + brief(limit.value()) : "");
        double share = used == null ? 0 : (double) used.units() / limit.value().units();
        return new Table.Cell(
                text, share >= 0.9 ? Table.Colour.RED : share >= 0.75 ? Table.Colour.YELLOW : Table.Colour.PLAIN);
    }

    /** Leaves out columns until the table fits that width. */
    public void print(PrintWriter out, boolean coloured, int width) {
        List<String> kept = order == null ? List.of() : order.headings();
        Table table = new Table(out, coloured, HEADINGS);
        Stream.concat(blank.stream(), cluster ? Stream.of("CPUS") : Stream.of("NODE", "UPDATED"))
                .filter(heading -> !kept.contains(heading))
                .forEach(table::hide);
        String dispensable = cluster
                ? "PEAK CPU-TIME QUEUE MODE SUSPENDED SLOTS NODE GPUS EFF GPU-IDLE WALL MEMORY"
                : "SLOTS PEAK QUEUE CPUS EFF USER CPU-TIME MODE GPU-IDLE";
        table.narrowedTo(
                width,
                Stream.of(dispensable.split(" "))
                        .filter(heading -> !kept.contains(heading))
                        .toArray(String[]::new));
        if (allSlurms) {
            table.rename("QUEUE", "PARTITION");
            table.rename("CPUS", "CPU-IDS");
            table.rename("SLOTS", "CPUS");
        }
        rows.sort(Comparator.comparing(Row::place));
        for (Row row : rows) {
            List<String> texts = Splitter.on('\t').splitToList(row.texts());
            Object[] cells = new Object[texts.size()];
            Arrays.setAll(
                    cells,
                    column -> new Table.Cell(texts.get(column), row.colours().get(column)));
            table.row(cells);
        }
        table.finish();
    }
}
