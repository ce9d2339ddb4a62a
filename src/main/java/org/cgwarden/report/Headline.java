package org.cgwarden.report;

import com.google.common.base.Splitter;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/** The first line of the owner's text. It names a limit only when that limit ended the job. */
final class Headline {
    private Headline() {}

    static String of(JobRecord job) {
        return of(job, job.verdict());
    }

    /** The verdict may be one that the scheduler has announced, and that the record does not have yet. */
    static String of(JobRecord job, @Nullable Verdict verdict) {
        String start = "cgwarden: job " + job.facts().id() + " ";
        if (verdict == null) {
            return start
                    + switch (job.phase()) {
                        case STUCK -> "is stuck after ";
                        case UNKNOWN -> "was recorded after ";
                        default -> "has run for ";
                    }
                    + Words.wall(job)
                    + loss(job, "and");
        }
        String probably = verdict.certain() ? "" : "probably ";
        String after = " after " + Words.wall(job);
        String detail = verdict.detail() == null || verdict.has(Detail.Kind.NAMES_LIMIT)
                ? ""
                : Text.printable(verdict.detail().text());
        String by = verdict.has(Detail.Kind.BY)
                ? " " + Splitter.on(Detail.REASON_FOLLOWS).splitToList(detail).get(0)
                : "";
        String because = detail.isEmpty() || !by.isEmpty() ? "" : ": " + detail;
        String aside = detail.isEmpty() ? "" : " (" + detail + ")";
        return start
                + switch (verdict.reason()) {
                    case MEMORY_LIMIT, CPU_TIME_LIMIT, WALL_TIME_LIMIT ->
                        "killed: " + atLimit(job, verdict, after + aside);
                    case IDLE_LIMIT -> "killed: " + IdleText.limit(job) + " reached" + after;
                    case HOST_OUT_OF_MEMORY -> "killed: the node " + probably + "ran out of memory" + after + aside;
                    case POOL_OUT_OF_MEMORY ->
                        "killed: the memory that it shares with other jobs " + probably + "ran out" + after + aside;
                    case COMPLETED ->
                        "completed" + (job.oomKills() == 0 ? status(job) + after : "") + loss(job, "but") + aside;
                    case SIGNALLED ->
                        "was " + probably + "ended" + (by.isEmpty() ? " by a signal" : by) + after + because;
                    case ENDED_BY_SCHEDULER -> "was " + probably + "ended by the scheduler" + after + aside;
                    case KILLED -> "killed" + (by.isEmpty() ? " on request" : by) + after + because;
                    case RELEASED -> "was released from its limits" + by + after + because;
                    case ABANDONED -> "was abandoned" + by + after + because;
                    case LOST -> "was lost" + by + after + because;
                    case UNKNOWN ->
                        probably + "ended with the reason "
                                + Text.quote(String.valueOf(job.wording().reason())) + after + aside;
                };
    }

    private static String atLimit(JobRecord job, Verdict verdict, String rest) {
        String limit = Words.limit(job.limits(), verdict.reason(), verdict.softLimit());
        if (Detail.WARNING.equals(verdict.detail())) {
            return "it died of the signal that warned of its "
                    + (job.limits().wallTime().isSet() ? limit : "soft wall time limit") + ", after " + Words.wall(job);
        }
        return limit + (verdict.certain() ? " reached" : " probably reached") + rest + lsfTerm(job, verdict);
    }

    private static String loss(JobRecord job, String conjunction) {
        return job.oomKills() == 0
                ? ""
                : ", " + conjunction + " lost " + Text.count(job.oomKills(), "process") + " to an OOM kill";
    }

    private static String status(JobRecord job) {
        return job.exitStatus() == null ? "" : " with status " + job.exitStatus();
    }

    /** LSF's users search for these words. */
    private static String lsfTerm(JobRecord job, Verdict verdict) {
        if (Dialect.of(job) != Dialect.LSF) {
            return "";
        }
        return switch (verdict.reason()) {
            case MEMORY_LIMIT -> " (TERM_MEMLIMIT)";
            case CPU_TIME_LIMIT -> " (TERM_CPULIMIT)";
            default -> " (TERM_RUNLIMIT)";
        };
    }
}
