package org.cgwarden.report;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Comparator;
import java.util.List;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Text;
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
        if (nodes.size() == 1) {
            return JobReport.text(record);
        }
        StringWriter text = new StringWriter();
        PrintWriter out = new PrintWriter(text);
        out.println(JobReport.text(decisive));
        out.println();
        out.println("That is " + Text.printable(decisive.facts().node()) + ", one of the job's " + nodes.size()
                + " nodes:");
        Table table =
                new Table(out, false, "  NODE", ">SLOTS", "REASON", ">WALL", ">CPU-TIME", ">EFF", ">PEAK", ">LIMIT");
        for (JobRecord node : nodes) {
            row(table, node.facts().node(), node, node.cpuEfficiency());
        }
        row(table, "in all", record, efficiency);
        table.finish();
        return text.toString().stripTrailing();
    }

    private static void row(Table table, String name, JobRecord job, @Nullable Double efficiency) {
        table.row(
                "  " + name,
                job.facts().slots(),
                Words.outcome(job),
                job.wall(),
                job.usage().cpu().total(),
                efficiency == null ? null : Words.percent(efficiency),
                new MemoryUse(job).most(),
                job.limits().memory().isSet() ? job.limits().memory().value() : null);
    }
}
