package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;

/** What the limits on CPU time and wall time share: they do not blame a job that has finished by itself. */
final class TimeLimits {
    /** A launcher's report is waited for this often. An owner who holds it back gains no more than that. */
    static final int MOST_REPORT_WAITS = 16;

    private static final Span REPORT_WAIT = Span.millis(50);

    private TimeLimits() {}

    /** Whether the job has a process, or is getting one, and no launcher may still say that its command ended in time. */
    static boolean hasProcesses(Draft job) {
        return job.joining
                || (job.seen.isPopulated() && !(isReportDue(job) && job.waits.forReport() < MOST_REPORT_WAITS));
    }

    static boolean isReportDue(Draft job) {
        return !job.joining && (CommandRules.awaitsReport(job) || job.before.hasUnnamedChild());
    }

    /** For a limit that seems reached, and has not ended the job. With {@code unconfirmed}, it needs a second reading. */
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
