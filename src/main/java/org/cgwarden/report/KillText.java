package org.cgwarden.report;

import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Limits;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;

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
                String cause = verdict.softLimit() ? Words.row("cause", "the command did not catch SIGXCPU") : "";
                yield Words.row(
                                "limit",
                                limit.value() + " over all processes"
                                        + (job.facts().spread() == null ? "" : " on each node") + Words.from(limit))
                        + used
                        + cause
                        + (verdict.certain()
                                ? ""
                                : Words.row(
                                        "doubt",
                                        "the scheduler's own limit on each process can strike early, and leaves no proof"))
                        + Words.row("next", moreTime(job, verdict.reason(), limit, "CPU time"));
            }
            case WALL_TIME_LIMIT ->
                Words.row("limit", limits.wallTime().value() + Words.from(limits.wallTime()))
                        + used
                        + Words.row("next", moreTime(job, verdict.reason(), limits.wallTime(), "wall time"));
            case HOST_OUT_OF_MEMORY, POOL_OUT_OF_MEMORY -> shortage(job, verdict, used);
            default -> used;
        };
    }

    private static String memoryLimit(JobRecord job, Verdict verdict, String used) {
        StringBuilder rows = new StringBuilder(Words.row("limit", Words.memoryLimit(job))).append(used);
        MemorySample sample = job.usage().memory().atKill();
        // The victim may have freed its own memory before the sample, so a part is weighed against the limit.
        long third = job.limits().memory().value().bytes() / 3;
        String instead = "";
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
        return rows.append(Words.row("next", instead + moreMemory(job))).toString();
    }

    private static String moreMemory(JobRecord job) {
        Dialect dialect = Dialect.of(job);
        boolean bySlot = job.limits().memoryPerSlot() != null;
        if (job.limits().memory().capped()) {
            return "use less memory" + (bySlot ? " or ask for more slots" : "")
                    + ": this is the most that the site allows" + (bySlot ? " for a slot" : " for this job");
        }
        String option = dialect == Dialect.SLURM && bySlot ? "--mem-per-cpu" : dialect.option(Reason.MEMORY_LIMIT);
        if (option == null) {
            return "ask for " + (bySlot ? "more slots or " : "") + "a queue with more memory";
        }
        return "ask for more memory" + dialect.hint(option) + (bySlot ? " or more slots" : "");
    }

    private static String moreTime(JobRecord job, Reason reason, Limit<Span> limit, String what) {
        if (limit.capped()) {
            return "split the work into shorter jobs: this is the most that the site allows for this job";
        }
        Dialect dialect = Dialect.of(job);
        String option = dialect.option(reason);
        if (option == null) {
            return "split the work into shorter jobs, or ask for a queue with more " + what;
        }
        return "ask for more " + what + dialect.hint(option);
    }

    private static String shortage(JobRecord job, Verdict verdict, String used) {
        String probably = verdict.certain() ? "" : "probably ";
        if (!job.limits().memory().isSet()) {
            return used
                    + Words.row(
                            "cause",
                            "the job was " + probably + "not at fault: it broke no limit, and the kernel chose it")
                    + Words.row("next", "run it again; if it needs this much, ask for memory so that it is kept free");
        }
        return Words.row("limit", Words.memoryLimit(job))
                + used
                + Words.row("cause", "the job was " + probably + "not at fault: it stayed within its own limit")
                + Words.row("next", "run it again, and tell the admins if this happens often");
    }
}
