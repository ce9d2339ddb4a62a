package org.cgwarden.report;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.report.layout.Table;
import org.cgwarden.report.listing.Figure;
import org.jspecify.annotations.Nullable;

/**
 * A job over all of its nodes.
 *
 * @param record the only node's record, or the sum of them all
 * @param decisive the record of the node that gives the job its reason
 */
public record WholeJob(
        List<JobRecord> nodes,
        JobRecord record,
        JobRecord decisive,
        @Nullable Double efficiency) {
    private static final int MOST_NAMED = 20;

    public static WholeJob of(List<JobRecord> nodes) {
        JobRecord first = nodes.get(0);
        if (nodes.size() == 1) {
            return new WholeJob(nodes, first, first, first.cpuEfficiency());
        }
        List<JobRecord> byName = nodes.stream()
                .sorted(Comparator.comparing(node -> node.facts().node()))
                .toList();
        Totals totals = new Totals(byName.get(0));
        byName.stream().skip(1).forEach(totals::add);
        return new WholeJob(byName, totals.record(first.facts().id()), totals.decisive(), totals.efficiency());
    }

    /** The efficiency report, with no trailing newline. */
    public String report() {
        return (nodes.size() == 1 ? JobReport.text(record) : withEachNode()) + Lines.wrapped(gaps());
    }

    private String withEachNode() {
        StringWriter text = new StringWriter();
        PrintWriter out = new PrintWriter(text);
        out.println(Lines.wrapped(JobReport.rows(decisive, List.of())));
        out.println();
        out.println(
                "That is " + Text.printable(decisive.facts().node()) + ", one of the job's " + nodeCount() + " nodes:");
        String slots = Dialect.of(decisive).slot().toUpperCase(Locale.ROOT) + "S";
        Table table = new Table(
                        out, false, "  NODE", ">" + slots, "REASON", ">WALL", ">CPU-TIME", ">EFF", ">PEAK", ">LIMIT")
                .narrowedBy("EFF", slots, "WALL");
        for (JobRecord node : nodes) {
            of(List.of(node)).row(table, node.facts().node());
        }
        row(table, lacksNodes() ? "in these" : "in all");
        table.finish();
        return text.toString().stripTrailing() + Lines.wrapped(advice());
    }

    /** The advice for a job of several nodes, not yet wrapped. */
    String advice() {
        List<Advice.Piece> advice = record.bearsAdvice() ? Advice.on(fullest(), needs(), "the job") : List.of();
        return advice.isEmpty()
                ? ""
                : "\n\nGoing by the fullest node, "
                        + Text.printable(fullest().facts().node()) + ":" + AdviceText.full(record, advice);
    }

    /** The node on which the request was tightest. */
    JobRecord fullest() {
        return Collections.max(nodes, Comparator.comparingDouble(node -> {
            Size used = Objects.requireNonNullElse(
                    Needs.of(node).memory(),
                    Objects.requireNonNullElse(Figure.memory(node).value(), Size.ZERO));
            return (double) used.bytes()
                    / (node.limits().memory().perSlot() == null
                            ? 1
                            : node.facts().slots());
        }));
    }

    /** What would have been enough on every node, in the fullest node's terms. A missing node leaves doubt. */
    Needs needs() {
        if (nodeCount() == 1) {
            return Needs.of(record);
        }
        Needs all = nodes.stream().map(Needs::of).reduce(lacksNodes() ? Needs.DOUBT : Needs.of(fullest()), Needs::and);
        return new Needs(all.memory() == null ? null : Needs.of(fullest()).memory(), null, all.time());
    }

    public Figure<Span> cpuTime() {
        return nodes.stream()
                .map(Figure::cpuTime)
                .reduce((a, b) -> a.plus(b, Span::plus))
                .orElseThrow();
    }

    public Figure<Size> memory() {
        return nodes.stream()
                .map(Figure::memory)
                .reduce((a, b) -> a.plus(b, Size::plus))
                .orElseThrow();
    }

    /** The sum of the OOM kills is unknown if one node's count is, but another node's kill is still certain. */
    public boolean lostProcess() {
        return nodes.stream().anyMatch(node -> node.oomKills() > 0);
    }

    public String outcome() {
        return Words.outcomeInFull(record, lostProcess());
    }

    public boolean lacksNodes() {
        return nodeCount() > nodes.size();
    }

    private int nodeCount() {
        Spread spread = decisive.facts().spread();
        return Math.max(nodes.size(), spread == null ? 0 : spread.count());
    }

    /** The scheduler's names for the nodes of which no record was found, as far as the names are known. */
    public List<String> missingNodes() {
        Spread spread = decisive.facts().spread();
        if (spread == null || spread.all() == null) {
            return List.of();
        }
        Set<String> present = nodes.stream()
                .flatMap(node -> Stream.ofNullable(node.facts().spread()))
                .map(Spread::here)
                .collect(Collectors.toSet());
        // A node of an earlier release does not give the scheduler's name for it.
        nodes.stream()
                .filter(node -> node.facts().spread() == null)
                .forEach(node -> present.add(node.facts().node().replaceFirst("\\..*", "")));
        return spread.all().names().stream()
                .filter(name -> !present.contains(name))
                .toList();
    }

    String gaps() {
        int count = nodeCount() - nodes.size();
        List<String> missing = missingNodes();
        String names = missing.isEmpty() ? Text.count(count, "node") : Words.some(missing, MOST_NAMED);
        return count == 0
                ? ""
                : "\n\nThere is no record here from " + names
                        + ".\nA node has none if it is down, still runs the job or ran no hook for it."
                        + "\nAnother node's record shows only through an archive or a database.";
    }

    private void row(Table table, String name) {
        table.row(
                "  " + name,
                record.facts().slots(),
                outcome(),
                record.wall(),
                cpuTime(),
                Words.percent(efficiency),
                memory(),
                record.limits().memory().value());
    }
}
