package org.cgwarden.report.page;

import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.cgwarden.report.listing.Sums;
import org.cgwarden.report.listing.WasteSummary;
import org.cgwarden.report.page.Axis.Tick;

/**
 * A summary's hours over time: a column for each day, or for each month of a period longer than {@link #MOST_DAYS}. All
 * of a job's hours count on the day on which it ended.
 */
final class Trend {
    private static final int MOST_DAYS = 92;
    private static final int MOST_LABELS = 4;

    private final NavigableMap<LocalDate, Sums> days = new TreeMap<>();
    private final ChronoUnit step;
    private final LocalDate start;

    /** {@code byDay} must not be empty. */
    Trend(WasteSummary byDay) {
        byDay.groups()
                .forEach(day -> days.put(
                        LocalDate.parse(Objects.requireNonNull(day.names().get(0))), day.sums()));
        step = ChronoUnit.DAYS.between(days.firstKey(), days.lastKey()) < MOST_DAYS
                ? ChronoUnit.DAYS
                : ChronoUnit.MONTHS;
        start = step == ChronoUnit.DAYS ? days.firstKey() : days.firstKey().withDayOfMonth(1);
    }

    String period() {
        return days.size() == 1 ? days.firstKey().toString() : days.firstKey() + " to " + days.lastKey();
    }

    Plot plot(Resource resource) {
        Map<Long, List<Sums>> columns = new TreeMap<>();
        days.forEach((day, sums) -> columns.computeIfAbsent(step.between(start, day), unused -> new ArrayList<>())
                .add(sums));
        double most = columns.values().stream()
                .mapToDouble(
                        column -> column.stream().mapToDouble(resource::held).sum())
                .max()
                .orElseThrow();
        Plot plot = new Plot(
                resource.unit + (step == ChronoUnit.DAYS ? " a day" : " a month"),
                calendar(),
                Axis.ofNumbers(1.05 * most, 1e-6));
        columns.forEach((index, column) -> {
            double from = index.doubleValue() + 0.1;
            plot.column(
                    resource.unusedKey(),
                    from,
                    from + 0.8,
                    column.stream().mapToDouble(resource::held).sum());
            plot.column(
                    resource.usedKey(column.stream().anyMatch(resource::isInDoubt)),
                    from,
                    from + 0.8,
                    column.stream().mapToDouble(resource::used).sum());
        });
        return plot;
    }

    private Axis calendar() {
        long count = step.between(start, days.lastKey()) + 1;
        long apart = (count + MOST_LABELS - 1) / MOST_LABELS;
        DateTimeFormatter format =
                DateTimeFormatter.ofPattern(step == ChronoUnit.DAYS ? "d MMM" : "uuuu-MM", Locale.ROOT);
        return new Axis(
                (double) count,
                LongStream.iterate(0, index -> index < count, index -> index + apart)
                        .mapToObj(index -> new Tick((double) index + 0.5, format.format(start.plus(index, step))))
                        .toList());
    }
}
