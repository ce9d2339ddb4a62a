package org.cgwarden.report;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.function.Function;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.report.layout.Chart;
import org.cgwarden.report.layout.Lines;
import org.jspecify.annotations.Nullable;

/** The rows under the first line of a kill message: the limit and its source, the usage, the cause, the next step. */
final class KillText {
    private KillText() {}

    static String rows(JobRecord job, Verdict verdict) {
        String used = Words.row("used", Words.memoryUsed(job) + ", " + Words.cpuUsed(job));
        Limits limits = job.limits();
        return switch (verdict.reason()) {
            case MEMORY_LIMIT -> memoryLimit(job, verdict, used);
            case CPU_TIME_LIMIT -> {
                Limit<Span> limit = verdict.softLimit() ? limits.cpuTimeSoft() : limits.cpuTime();
                String where = job.facts().spread() == null ? "" : " on each node";
                String doubt = "the scheduler's own limit on each process can strike early, and leaves no proof";
                yield Words.row("limit", limit.value() + " over all processes" + where + Words.from(limit))
                        + used
                        + culprits("used by", job, ProcessUse::cpu)
                        + Words.row("cpu", new Chart(job).cpu())
                        + Words.row("cause", verdict.softLimit() ? "the command did not catch SIGXCPU" : null)
                        + Words.row("doubt", verdict.certain() ? null : doubt)
                        + AdviceText.afterLimit(AfterTimeLimit.moreTime(job, verdict.reason(), limit, "CPU time"), job);
            }
            case WALL_TIME_LIMIT ->
                Words.row("limit", limits.wallTime().value() + Words.from(limits.wallTime()))
                        + used
                        + AdviceText.afterLimit(AfterTimeLimit.wallTime(job, "wall time"), job);
            case HOST_OUT_OF_MEMORY, POOL_OUT_OF_MEMORY -> shortage(job, verdict, used + heldBy(job));
            case IDLE_LIMIT -> IdleText.rows(job, used);
            default -> used + Words.row("reason", statedReason(verdict));
        };
    }

    /** The reason that was given to {@code cgwarden kill}, if any. */
    private static @Nullable String statedReason(Verdict verdict) {
        List<String> parts = Splitter.on(Detail.REASON_FOLLOWS).limit(2).splitToList(String.valueOf(verdict.detail()));
        return verdict.has(Detail.Kind.BY) && parts.size() == 2 ? Text.printable(parts.get(1)) : null;
    }

    private static String memoryLimit(JobRecord job, Verdict verdict, String used) {
        AfterMemoryKill after = new AfterMemoryKill(job);
        String doubt = "the kernel killed a process, but left no proof of whose memory ran out";
        return Words.row("limit", Words.memoryLimit(job))
                + used
                + heldBy(job)
                + Words.row("memory", new Chart(job).memory())
                + Words.row("cause", after.finding())
                + Words.row("doubt", verdict.certain() ? null : doubt)
                + AdviceText.afterLimit(after.next(), job);
    }

    static String heldBy(JobRecord job) {
        return culprits("held by", job, ProcessUse::memory);
    }

    /** Lists as many processes as fit on one line. */
    private static String culprits(String label, JobRecord job, Function<ProcessUse, @Nullable Object> amount) {
        String row = "";
        for (ProcessUse process : job.usage().insight().processes()) {
            String one = (process.count() > 1 ? process.count() + " × " : "")
                    + Text.printable(process.name())
                    + (amount.apply(process) == null ? "" : " " + amount.apply(process));
            if (row.isEmpty()) {
                row = Words.row(label, one);
            } else if (row.length() + one.length() < Lines.WIDTH - 1 && !Span.ZERO.equals(amount.apply(process))) {
                row += ", " + one;
            }
        }
        return row;
    }

    private static String shortage(JobRecord job, Verdict verdict, String used) {
        String innocent = "the job was " + (verdict.certain() ? "" : "probably ") + "not at fault: ";
        if (!job.limits().memory().isSet()) {
            return used
                    + Words.row("cause", innocent + "it broke no limit, and the kernel chose it")
                    + Words.row("next", "run it again; if it needs this much, ask for memory so that it is kept free");
        }
        return Words.row("limit", Words.memoryLimit(job))
                + used
                + Words.row("cause", innocent + "it stayed within its own limit")
                + Words.row("next", "run it again, and tell the admins if this happens often");
    }
}
