package org.cgwarden.report.listing;

import java.io.PrintWriter;
import java.time.Instant;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.report.JobReport;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.Words;
import org.cgwarden.report.layout.Table;

/** Ended jobs for people. */
final class HistoryTable implements JobList {
    /** On a narrower terminal, times lose their seconds. */
    private static final int WIDE = 132;

    private final Table table;
    private final boolean narrow;
    private final boolean withExceeded;
    private boolean begun;

    HistoryTable(PrintWriter out, boolean coloured, int width, boolean withExceeded) {
        this.narrow = width < WIDE;
        this.withExceeded = withExceeded;
        this.table = new Table(
                out,
                coloured,
                "JOB",
                "USER",
                "QUEUE",
                "NODE",
                "ENDED",
                ">SLOTS",
                ">WALL",
                ">CPU-TIME",
                ">EFF",
                ">PEAK",
                ">LIMIT",
                ">EXIT",
                withExceeded ? "EXCEEDED" : "REASON");
        table.narrowedTo(width, "CPU-TIME", "SLOTS", "QUEUE", "NODE", "LIMIT", "EFF", "PEAK", "WALL");
    }

    @Override
    public void add(WholeJob whole) {
        JobRecord job = whole.record();
        JobFacts facts = job.facts();
        // The table streams, so its first job chooses the words.
        if (!begun && facts.isFrom(Scheduler.SLURM)) {
            table.rename("QUEUE", "PARTITION");
            table.rename("SLOTS", "CPUS");
        }
        begun = true;
        int others = whole.nodes().size() - 1;
        table.row(
                facts.id(),
                facts.user(),
                facts.queue(),
                whole.decisive().facts().node() + (others == 0 ? "" : "+" + others),
                job.ended() == null ? null : time(job.ended()),
                facts.slots(),
                job.wall(),
                whole.cpuTime(),
                Words.percent(whole.efficiency()),
                whole.memory(),
                job.limits().memory().value(),
                job.exitStatus(),
                outcome(whole));
    }

    private String time(Instant ended) {
        String time = JobReport.localTime(ended);
        return narrow ? time.substring(0, time.lastIndexOf(':')) : time;
    }

    private Table.Cell outcome(WholeJob whole) {
        JobRecord job = whole.record();
        String exceeded = Words.exceeded(job, ",");
        if (!exceeded.isEmpty()) {
            return new Table.Cell(
                    withExceeded ? exceeded : whole.outcome() + " (exceeded " + exceeded + ")", Table.Colour.YELLOW);
        }
        boolean wentWrong = job.wasKilled() || whole.lostProcess() || job.completedButFailed();
        return new Table.Cell(whole.outcome(), wentWrong ? Table.Colour.RED : Table.Colour.PLAIN);
    }

    @Override
    public void finish() {
        table.finish();
    }
}
