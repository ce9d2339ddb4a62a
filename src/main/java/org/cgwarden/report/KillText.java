package org.cgwarden.report;

import java.util.Objects;
import java.util.function.Function;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.MemorySample;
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
                        + Words.row("next", moreTime(job, verdict.reason(), limit, "CPU time"));
            }
            case WALL_TIME_LIMIT ->
                Words.row("limit", limits.wallTime().value() + Words.from(limits.wallTime()))
                        + used
                        + Words.row("next", moreTime(job, verdict.reason(), limits.wallTime(), "wall time"));
            case HOST_OUT_OF_MEMORY, POOL_OUT_OF_MEMORY -> shortage(job, verdict, used + heldBy(job));
            default -> used;
        };
    }

    private static String memoryLimit(JobRecord job, Verdict verdict, String used) {
        Chart chart = new Chart(job);
        StringBuilder rows = new StringBuilder(
                Words.row("limit", Words.memoryLimit(job)) + used + heldBy(job) + Words.row("memory", chart.memory()));
        MemorySample sample = job.usage().memory().atKill();
        // The victim may have freed its own memory before the sample, so a part is weighed against the limit.
        long third = job.limits().memory().value().bytes() / 3;
        String instead = chart.course() == Chart.Course.GROWING ? "look for a leak" + suspect(job) + ", or " : "";
        if (sample != null && sample.shared().bytes() > third) {
            rows.append(Words.row(
                    "cause",
                    sample.shared()
                            + " was shared memory, such as files in /dev/shm or another tmpfs, which count too"));
            instead = "keep large files on disk, or ";
        } else if (sample != null && sample.dirty().bytes() > third) {
            rows.append(Words.row("cause", sample.dirty() + " was dirty pages: file data not yet written to disk"));
            instead = "write more slowly or sync more often, or ";
        }
        if (!verdict.certain()) {
            rows.append(Words.row("doubt", "the kernel killed a process, but left no proof of whose memory ran out"));
        }
        return rows.append(Words.row("next", instead + moreMemory(job, instead.isEmpty() ? " memory" : "")))
                .toString();
    }

    static String heldBy(JobRecord job) {
        return culprits("held by", job, ProcessUse::memory);
    }

    /** As many as fit on the line. */
    private static String culprits(String label, JobRecord job, Function<ProcessUse, @Nullable Object> amount) {
        String row = "";
        for (ProcessUse process : job.usage().insight().processes()) {
            String one =
                    Text.printable(process.name()) + (amount.apply(process) == null ? "" : " " + amount.apply(process));
            if (row.isEmpty()) {
                row = Words.row(label, one);
            } else if (row.length() + one.length() < Lines.WIDTH - 1 && !Span.ZERO.equals(amount.apply(process))) {
                row += ", " + one;
            }
        }
        return row;
    }

    /** The script or else the program that held most, if that was most of the memory. */
    private static String suspect(JobRecord job) {
        return job.usage().insight().processes().stream()
                .limit(1)
                .filter(process -> process.memory() != null
                        && process.memory()
                                .times(2)
                                .exceeds(job.limits().memory().value()))
                .map(process -> " in "
                        + Text.printable(process.name().substring(process.name().indexOf(' ') + 1)))
                .findFirst()
                .orElse("");
    }

    /** What the job would have taken is not known. Twice its limit is the next thing to try. */
    private static String moreMemory(JobRecord job, String noun) {
        Dialect dialect = Dialect.of(job);
        boolean bySlot = job.limits().memory().perSlot() != null;
        if (job.limits().memory().capped()) {
            return "use less memory" + (bySlot ? " or ask for more slots" : "")
                    + ": this is the most that the site allows" + (bySlot ? " for a slot" : " for this job");
        }
        if (!dialect.canRaise(Reason.MEMORY_LIMIT, job.limits().memory())) {
            return "ask for " + (bySlot ? "more slots or " : "") + "a queue with more memory";
        }
        Size had = job.limits()
                .memory()
                .value()
                .plus(Objects.requireNonNullElse(job.usage().insight().swapPeak(), Size.ZERO));
        return "ask for more" + noun
                + toPaste(dialect.askForMemory(had.times(2), job.facts().slots(), job));
    }

    private static String toPaste(@Nullable String option) {
        return option == null ? "" : ": " + option;
    }

    static String moreTime(JobRecord job, Reason reason, Limit<Span> limit, String what) {
        if (limit.capped()) {
            boolean bySlot = reason == Reason.CPU_TIME_LIMIT
                    && job.limits().cpuTime().perSlot() != null
                    && !Verdict.softCpuLimit().equals(job.verdict());
            return "split the work into shorter jobs: this is the most that the site allows"
                    + (bySlot ? " for a slot" : "");
        }
        Dialect dialect = Dialect.of(job);
        if (!dialect.canRaise(reason, limit)) {
            return "split the work into shorter jobs, or ask for a queue with more " + what;
        }
        return "ask for more " + what
                + toPaste(
                        limit.isSet() && !Verdict.softCpuLimit().equals(job.verdict())
                                ? dialect.askForTime(reason, limit.value().times(2), job)
                                : null);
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
