package org.cgwarden.report;

import com.google.common.base.Joiner;
import com.google.common.collect.Iterables;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.report.listing.Figure;
import org.jspecify.annotations.Nullable;

/** Phrases that several texts share. All text from outside cgwarden passes through {@link Text#printable}. */
public final class Words {
    private static final int LABEL_WIDTH = 8;

    private Words() {}

    /** A new line with its label in the margin. Nothing if there is no text. */
    static String row(String label, @Nullable String text) {
        return text == null ? "" : "\n  " + label + " ".repeat(Math.max(1, LABEL_WIDTH - label.length())) + text;
    }

    /** A share as a percentage, or a dash if it is unknown. */
    public static String percent(@Nullable Double share) {
        return share == null ? "-" : Math.round(share * 100) + "%";
    }

    static String from(Limit<?> limit) {
        return ", from " + Text.printable(limit.source().text());
    }

    /** "2 slots", or "2 CPUs" for a job of Slurm's. */
    static String slots(long count, JobRecord record) {
        return Text.count(count, Dialect.of(record).slot());
    }

    static String memoryLimit(JobRecord record) {
        Limits limits = record.limits();
        String factors = limits.memory().perSlot() == null
                ? ""
                : " = " + slots(record.facts().slots(), record) + " × "
                        + limits.memory().perSlot();
        Size swap = limits.swap().value();
        String withSwap = swap.bytes() == 0 || swap.isUnlimited() ? "" : ", and " + swap + " of swap";
        return limits.memory().value() + factors + from(limits.memory()) + withSwap;
    }

    /** "CPU 1", "CPUs 0-3", or "2 slots" for a job that is not bound. */
    static String held(JobRecord record) {
        CpuSet cpus = record.cpus();
        if (cpus == null || cpus.isEmpty()) {
            return slots(record.facts().slots(), record);
        }
        return (cpus.size() == 1 ? "CPU " : "CPUs ") + cpus;
    }

    static String wall(JobRecord record) {
        return Objects.toString(record.wall(), "an unknown time");
    }

    static String cpuUsed(JobRecord record) {
        return Figure.cpuTime(record).of("CPU time") + " on " + held(record);
    }

    static String memoryUsed(JobRecord record) {
        Figure<Size> memory = Figure.memory(record);
        if (!memory.exact()) {
            return memory.of("memory");
        }
        Size swap = record.usage().insight().swapPeak();
        Size needed = new MemoryUse(record).withoutCache();
        return (needed == null ? memory.value() + " at peak" : needed + " at peak without cache")
                + (swap == null || swap.bytes() == 0 ? "" : " and " + swap + " of swap");
    }

    /** The reason, or the state of a job that has none yet. */
    public static String outcome(JobRecord job) {
        String reason = job.wording().reason();
        return Text.printable(
                reason == null || job.phase() == Phase.STUCK ? job.wording().state() : reason);
    }

    /** The outcome for people, who must not take a job that failed or lost a process for one that went well. */
    public static String outcomeInFull(JobRecord job, boolean lostProcess) {
        boolean completed = job.endedAs(Reason.COMPLETED);
        return (job.completedButFailed() && !lostProcess ? "failed" : outcome(job))
                + (completed && lostProcess ? " (OOM kill)" : "")
                + (job.isWhollyCounted() ? "" : " (escaped)")
                + (job.hasLostItsState() ? " (state lost)" : "");
    }

    public static String exceeded(JobRecord job, String separator) {
        return Text.printable(String.join(separator, job.wording().exceeded()));
    }

    /** Adds warnings until there are {@code most}, and after that only the first of each new kind. */
    static void addFew(Set<Warning> kept, List<Warning> more, int most) {
        for (Warning warning : more) {
            if (kept.size() < most || kept.stream().noneMatch(old -> old.kind() == warning.kind())) {
                kept.add(warning);
            }
        }
    }

    /** "a, b and 7 more". */
    public static String some(Collection<?> all, int most) {
        return Joiner.on(", ").join(Iterables.limit(all, most))
                + (all.size() > most ? " and " + (all.size() - most) + " more" : "");
    }

    /** "memory limit of 350 MiB". A reason that is no limit gives its word. */
    static String limit(Limits limits, Reason reason, boolean soft) {
        return (soft ? "soft " : "")
                + switch (reason) {
                    case MEMORY_LIMIT -> "memory limit of " + limits.memory().value();
                    case CPU_TIME_LIMIT ->
                        "CPU time limit of " + (soft ? limits.cpuTimeSoft() : limits.cpuTime()).value();
                    case WALL_TIME_LIMIT ->
                        "wall time limit of " + limits.wallTime().value();
                    case IDLE_LIMIT -> "idle limit";
                    default -> reason.word();
                };
    }
}
