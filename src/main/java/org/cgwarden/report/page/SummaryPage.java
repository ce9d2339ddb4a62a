package org.cgwarden.report.page;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.model.Text;
import org.cgwarden.report.listing.SummaryTable;
import org.cgwarden.report.listing.Sums;
import org.cgwarden.report.listing.Sums.Column;
import org.cgwarden.report.listing.WasteSummary;
import org.cgwarden.report.listing.WasteSummary.Group;
import org.cgwarden.report.page.Plot.Swatch;
import org.jspecify.annotations.Nullable;

/** The page of a summary: its groups ranked by what they held and used, the trend, and the figures. */
public final class SummaryPage {
    private static final int MOST_BARS = 12;
    private static final int MOST_LINES = 1000;
    private static final int LONGEST_NAME = 64;

    private SummaryPage() {}

    /** {@code content} is null if no job was chosen. */
    record Model(
            String title,
            List<String> scope,
            List<String> warnings,
            @Nullable Content content,
            String dateline) {}

    record Content(
            List<Tile> tiles,
            List<Ranking> rankings,
            List<Plot> plots,
            List<String> groupings,
            List<String> headings,
            List<Line> lines,
            Line total,
            List<String> notes) {}

    record Tile(String label, String figure, String text) {}

    record Ranking(String title, List<Bar> bars, Set<Swatch> keys, String note) {}

    /** {@code held} and {@code used} are percentages of the longest bar. */
    record Bar(String name, String figures, String held, String used, String style) {}

    record Line(List<String> names, List<String> figures) {}

    /**
     * Writes the page.
     *
     * @param byDay the same jobs, summed up by day alone
     * @param scope which jobs were chosen
     * @param warnings why some may be missing
     */
    public static void write(
            WasteSummary summary, WasteSummary byDay, List<String> scope, List<String> warnings, PrintWriter out) {
        String title = "Jobs by " + String.join(" and ", summary.headings());
        Trend trend = summary.isEmpty() || byDay.isEmpty() ? null : new Trend(byDay);
        Page.write(
                "summary",
                new Model(
                        trend == null ? title : title + ", " + trend.period(),
                        scope,
                        warnings,
                        trend == null ? null : content(summary, trend),
                        Page.dateline(null)),
                out);
    }

    private static Content content(WasteSummary summary, Trend trend) {
        Sums total = summary.total();
        List<Group> groups = summary.groups();
        List<Resource> resources = Stream.of(Resource.values())
                .filter(each -> !each.heldText(total).equals("0"))
                .toList();
        List<Resource> drawn =
                resources.stream().filter(each -> each.held(total) > 0).toList();
        List<Tile> tiles = new ArrayList<>(List.of(new Tile("Jobs", jobs(total), killed(total) + " killed")));
        List<String> headings = new ArrayList<>(List.of("Jobs", "Killed"));
        for (Resource each : resources) {
            tiles.add(new Tile(each.unit, each.heldText(total), each.unusedWord + ": " + each.unusedText(total)));
            headings.addAll(List.of(each.unit + " held", each.unit + " " + each.unusedWord));
        }
        List<String> notes = new ArrayList<>();
        if (groups.size() > MOST_LINES) {
            notes.add("The table has the first " + MOST_LINES + " of " + groups.size()
                    + " groups, and the total of all. --csv lists them all.");
        }
        if (resources.stream().anyMatch(each -> each.isInDoubt(total))) {
            notes.add("≥ marks a sum that leaves out jobs whose figures are unknown.");
        }
        List<String> label = new ArrayList<>(Collections.nCopies(summary.by().size(), ""));
        label.set(0, "Total");
        return new Content(
                tiles,
                Lists.transform(drawn, each -> ranking(each, groups)),
                Lists.transform(drawn, trend::plot),
                summary.headings(),
                headings,
                groups.stream()
                        .limit(MOST_LINES)
                        .map(group -> line(names(group), group.sums(), resources))
                        .toList(),
                line(label, total, resources),
                notes);
    }

    private static Ranking ranking(Resource resource, List<Group> groups) {
        List<Group> holders = groups.stream()
                .filter(group -> resource.held(group.sums()) > 0)
                .sorted(Comparator.comparingDouble(group -> -resource.held(group.sums())))
                .toList();
        Set<Swatch> keys = new LinkedHashSet<>();
        List<Bar> bars = new ArrayList<>();
        for (Group group : Iterables.limit(holders, MOST_BARS)) {
            Sums sums = group.sums();
            double longest = resource.held(holders.get(0).sums());
            Swatch used = resource.usedKey(resource.isInDoubt(sums));
            keys.add(used);
            bars.add(new Bar(
                    String.join(", ", names(group)),
                    resource.heldText(sums) + " · " + resource.unusedWord + " " + resource.unusedText(sums),
                    Page.percent(resource.held(sums) / longest),
                    Page.percent(resource.used(sums) / longest),
                    used.style()));
        }
        keys.add(resource.unusedKey());
        return new Ranking(
                resource.unit + " held",
                bars,
                keys,
                holders.size() > MOST_BARS ? "The largest " + MOST_BARS + " of " + holders.size() + "." : "");
    }

    private static List<String> names(Group group) {
        return group.names().stream()
                .map(name -> name == null ? "(none)" : Text.printable(Text.cut(name, LONGEST_NAME, "...")))
                .toList();
    }

    private static Line line(List<String> names, Sums sums, List<Resource> resources) {
        List<String> figures = new ArrayList<>(List.of(jobs(sums), killed(sums)));
        resources.forEach(each -> figures.addAll(List.of(each.heldText(sums), each.unusedText(sums))));
        return new Line(names, figures);
    }

    private static String jobs(Sums sums) {
        return Page.typeset(SummaryTable.count(sums, Column.DISTINCT_JOBS, Column.JOBS));
    }

    private static String killed(Sums sums) {
        return Page.typeset(SummaryTable.count(sums, Column.DISTINCT_KILLED, Column.KILLED));
    }
}
