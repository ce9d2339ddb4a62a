package org.cgwarden.report.listing;

import com.google.common.base.Ascii;
import com.google.common.base.Joiner;
import com.google.common.base.Strings;
import com.google.common.collect.Streams;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.report.Dialect;
import org.cgwarden.report.Needs;
import org.cgwarden.report.Words;
import org.cgwarden.report.layout.Table;
import org.cgwarden.report.listing.Sums.Column;
import org.jspecify.annotations.Nullable;

/** A summary for people. */
public final class SummaryTable {
    /** On a narrower terminal, the headings write hours as H. */
    private static final int WIDE = 132;

    private static final String ENOUGH = "ENOUGH FOR ALL";

    private SummaryTable() {}

    public static void print(WasteSummary summary, PrintWriter out, boolean coloured, int width) {
        String unit = width < WIDE ? "-H" : "-HOURS";
        String cores = "CORE" + unit;
        String memory = "MEM-GIB" + unit;
        String gpus = "GPU" + unit;
        Stream<String> figures =
                Stream.of("JOBS", "KILLED", cores, "WASTED-" + cores, memory, "WASTED-" + memory, gpus, "IDLE-" + gpus);
        String[] headings = Streams.concat(
                        summary.headings().stream().map(Ascii::toUpperCase),
                        figures.map(figure -> ">" + figure),
                        Stream.of(ENOUGH))
                .toArray(String[]::new);
        Table table = new Table(out, coloured, headings).narrowedTo(width, memory, gpus, cores, "KILLED");
        if (!summary.by().contains(Grouping.NAME)) {
            table.hide(ENOUGH);
        }
        if (Objects.equals(summary.total().value(Column.GPU_HOURS), 0.0)) {
            table.hide(gpus);
            table.hide("IDLE-" + gpus);
        }
        for (WasteSummary.Group group : summary.groups()) {
            row(table, group.names(), group.sums(), enough(group.sums()));
        }
        if (!summary.isEmpty()) {
            List<Object> label =
                    new ArrayList<>(Collections.nCopies(summary.by().size(), ""));
            label.set(0, new Table.Cell("TOTAL", Table.Colour.BOLD));
            row(table, label, summary.total(), "");
        }
        table.finish();
    }

    private static void row(Table table, List<?> names, Sums sums, @Nullable String enough) {
        Stream<@Nullable String> figures = Stream.of(
                count(sums, Column.DISTINCT_JOBS, Column.JOBS),
                count(sums, Column.DISTINCT_KILLED, Column.KILLED),
                hours(sums, Column.CORE_HOURS),
                wasted(sums, Column.WASTED_CORE_HOURS, Column.CORE_HOURS),
                hours(sums, Column.MEMORY_GIB_HOURS),
                wasted(sums, Column.WASTED_MEMORY_GIB_HOURS, Column.MEMORY_GIB_HOURS),
                hours(sums, Column.GPU_HOURS),
                wasted(sums, Column.IDLE_GPU_HOURS, Column.GPU_HOURS),
                enough);
        table.row(Stream.concat(names.stream(), figures).toArray());
    }

    /** The count of records is an upper bound, for when the distinct jobs are unknown. */
    public static String count(Sums sums, Column distinct, Column records) {
        return sums.value(distinct) == null ? "<=" + sums.value(records) : String.valueOf(sums.value(distinct));
    }

    /** Such as "14 (88%)". */
    public static String wasted(Sums sums, Column part, Column whole) {
        if (sums.value(part) == null) {
            return hours(sums, part);
        }
        return sums.get(whole) == 0
                ? "-"
                : hours(sums, part) + " (" + Words.percent(sums.get(part) / sums.get(whole)) + ")";
    }

    public static String hours(Sums sums, Column column) {
        return sums.value(column) == null ? "unknown" : (sums.isPartial(column) ? ">=" : "") + figure(sums.get(column));
    }

    private static String figure(double hours) {
        return hours >= 1
                ? Decimals.rounded(hours, hours < 100 ? 1 : 0)
                : BigDecimal.valueOf(hours)
                        .round(new MathContext(2))
                        .stripTrailingZeros()
                        .toPlainString();
    }

    private static @Nullable String enough(Sums sums) {
        Needs next = sums.runs().next();
        return Strings.emptyToNull(Joiner.on(", ")
                .skipNulls()
                .join(
                        next.memory() == null ? null : Dialect.roundedUp(next.memory()),
                        next.slots() == null
                                ? null
                                : Text.count(next.slots(), sums.dialect().slot()),
                        next.time() == null
                                ? null
                                : Span.seconds(((long) next.time().toSeconds() + 59) / 60 * 60)));
    }
}
