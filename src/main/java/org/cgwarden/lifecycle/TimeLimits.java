package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;

/** What the limits on CPU time, wall time and idleness share: they do not blame a job that has finished by itself. */
final class TimeLimits {
    /**
     * How many times a limit waits for a launcher's report. An owner who holds the report back gains only that much
     * time.
     */
    static final int MOST_REPORT_WAITS = 16;

    private static final Span REPORT_WAIT = Span.millis(50);

    private TimeLimits() {}

    /**
     * Whether a limit may end the job now: it has a process or one is joining, and no launcher is about to report that
     * the command ended in time.
     */
    static boolean hasProcesses(Draft job) {
        return job.joining
                || (job.seen.isPopulated() && !(isReportDue(job) && job.waits.forReport() < MOST_REPORT_WAITS));
    }

    static boolean isReportDue(Draft job) {
        return !job.joining && (CommandRules.awaitsReport(job) || job.before.hasUnnamedChild());
    }

    /**
     * Plans another look, for a limit that seems reached but has not ended the job. An {@code unconfirmed} limit gets
     * its second reading at once.
     */
    static void lookAgain(Draft job, boolean unconfirmed) {
        if (job.agenda.has(Deadline.TIME_IS_UP)) {
            return;
        }
        if (unconfirmed || !(job.due.contains(Deadline.TIME_IS_UP) || job.due.contains(Deadline.WALL_LIMIT))) {
            job.lookIn(Deadline.TIME_IS_UP, Span.ZERO);
        } else if (job.seen.isPopulated() && job.waits.forReport() < MOST_REPORT_WAITS) {
            job.waits = job.waits.waitedForReport();
            job.lookIn(Deadline.TIME_IS_UP, REPORT_WAIT);
        }
    }
}
