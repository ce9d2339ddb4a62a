package org.cgwarden.report.page;

import com.google.common.collect.Lists;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.report.Findings;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.Words;
import org.jspecify.annotations.Nullable;

/** The page of one job: the verdict and the advice, and then each node's figures and charts. */
public final class JobPage {
    /** With more nodes than this, all but the first are folded until the reader opens them. */
    private static final int MOST_UNFOLDED = 4;

    private JobPage() {}

    /** {@code total} is null for a job of one node. */
    record Model(
            String title,
            String tone,
            Findings findings,
            List<Line> lines,
            @Nullable Line total,
            List<Node> nodes,
            String dateline) {}

    /** A row of the table of nodes. */
    record Line(
            String name,
            int cpus,
            String outcome,
            String wall,
            String cpuTime,
            String efficiency,
            String peak,
            Size limit) {}

    record Node(String name, String outcome, boolean open, Findings findings, List<Plot> plots) {}

    /** {@code asOf} is when other nodes sent the figures of a running job. */
    public static void write(WholeJob job, @Nullable Instant asOf, PrintWriter out) {
        JobRecord lead = job.decisive();
        List<JobRecord> nodes = job.nodes().stream()
                .sorted(Comparator.comparing(node -> !node.equals(lead)))
                .toList();
        // Each node's charts are made as they are written, since a job can have thousands of nodes.
        Page.write(
                "job",
                new Model(
                        "Job " + lead.facts().id(),
                        tone(job),
                        Findings.of(job),
                        Lists.transform(
                                job.nodes(),
                                node -> line(Text.printable(node.facts().node()), WholeJob.of(List.of(node)))),
                        nodes.size() == 1 ? null : line(job.lacksNodes() ? "in these" : "in all", job),
                        Lists.transform(
                                nodes,
                                node -> new Node(
                                        Text.printable(node.facts().node()),
                                        Words.outcomeInFull(node, node.oomKills() > 0),
                                        nodes.size() <= MOST_UNFOLDED || node.equals(lead),
                                        Findings.ofNode(node),
                                        new NodeCharts(node, lead).all())),
                        Page.dateline(asOf)),
                out);
    }

    private static String tone(WholeJob job) {
        JobRecord lead = job.decisive();
        if (lead.wasKilled()) {
            return "bad";
        }
        if (lead.hasFailed() || job.lostProcess()) {
            return "poor";
        }
        return lead.exitStatus() == null ? "open" : "good";
    }

    private static Line line(String name, WholeJob job) {
        JobRecord sum = job.record();
        return new Line(
                name,
                job.nodes().stream().mapToInt(JobRecord::cpusHeld).sum(),
                job.outcome(),
                Objects.toString(sum.wall(), "-"),
                job.cpuTime().toString(),
                Words.percent(job.efficiency()),
                job.memory().toString(),
                sum.limits().memory().value());
    }
}
