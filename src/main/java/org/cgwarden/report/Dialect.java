package org.cgwarden.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SortedSet;
import java.util.stream.Collectors;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.jspecify.annotations.Nullable;

/** How the owner asks for things, in the option names of the scheduler that the job came from. */
public enum Dialect {
    PLAIN("--slots", "--memory", "--cpu-time", "--wall-time"),
    SLURM("--cpus-per-task", "--mem", null, "--time"),
    GRIDENGINE("-pe", "-l h_rss", "-l h_cpu", "-l h_rt"),
    LSF("-n", "-M", "-c", "-W"),
    // The first two stand in a chunk of "-l select", which may hold resources that no record has.
    PBS("ncpus", "mem", "-l cput", "-l walltime"),
    // The owner may well have options, but their names are not known.
    UNKNOWN("", "", "", "");

    private final String slots;
    private final String memory;
    private final @Nullable String cpuTime;
    private final String wallTime;

    Dialect(String slots, String memory, @Nullable String cpuTime, String wallTime) {
        this.slots = slots;
        this.memory = memory;
        this.cpuTime = cpuTime;
        this.wallTime = wallTime;
    }

    static Dialect of(JobRecord record) {
        Origin origin = record.facts().origin();
        if (origin == null) {
            return PLAIN;
        }
        return switch (origin.scheduler()) {
            case SLURM -> SLURM;
            case GRIDENGINE -> GRIDENGINE;
            case LSF -> LSF;
            case PBS -> PBS;
            case UNKNOWN -> UNKNOWN;
        };
    }

    /** Whether the owner has any way to raise that limit. */
    boolean canRaise(Reason reason, Limit<?> limit) {
        // Where a limit is a rule's, LSF's may not be read at all.
        return this == LSF
                ? limit.source().kind() != Source.Kind.OTHER
                : reason != Reason.CPU_TIME_LIMIT || cpuTime != null;
    }

    /** Null where the words depend on more than the count: on the job's tasks, or on the name of its parallel environment. */
    @Nullable
    String askForSlots(long count, JobRecord record) {
        return switch (this) {
            case SLURM, PBS -> record.facts().hasSeveralTasks() ? null : slots + "=" + count;
            case GRIDENGINE, UNKNOWN -> null;
            case PLAIN, LSF -> slots + " " + count;
        };
    }

    /** The words that ask for that much wall or CPU time, or null if the owner has none. */
    @Nullable
    String askForTime(Reason limit, Span total, JobRecord record) {
        String option = limit == Reason.CPU_TIME_LIMIT ? cpuTime : wallTime;
        boolean bySlot = limit == Reason.CPU_TIME_LIMIT
                && (this == GRIDENGINE || record.limits().cpuTime().perSlot() != null);
        double seconds = total.toSeconds() / (bySlot ? record.facts().slots() : 1);
        long whole = wholeSeconds(seconds);
        if (this == LSF) {
            Limits limits = record.limits();
            return canRaise(limit, limit == Reason.CPU_TIME_LIMIT ? limits.cpuTime() : limits.wallTime())
                    ? String.format(Locale.ROOT, "%s %d:%02d", option, whole / 3600, whole / 60 % 60)
                    : null;
        }
        String clock = String.format(Locale.ROOT, "%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
        String plain = whole % 3600 == 0 ? whole / 3600 + "h" : whole % 60 == 0 ? whole / 60 + "m" : whole + "s";
        if (option == null || this == UNKNOWN) {
            return null;
        }
        return this == PLAIN ? option + (bySlot ? "-per-slot " : " ") + plain : option + "=" + clock;
    }

    private long wholeSeconds(double seconds) {
        boolean minutes = this == SLURM || this == LSF;
        long step = seconds > 6 * 3600 ? 3600 : seconds > 300 ? 300 : seconds > 60 || minutes ? 60 : 1;
        return (long) Math.ceil(seconds / step) * step;
    }

    /** The words that run those tasks of an array again. */
    String askForTasks(SortedSet<Long> tasks) {
        List<String> ranges = new ArrayList<>();
        long first = tasks.first();
        for (long task : tasks) {
            if (!tasks.contains(task + 1)) {
                ranges.add(first == task ? Long.toString(task) : first + "-" + task);
                first = task == tasks.last() ? task : tasks.tailSet(task + 1).first();
            }
        }
        return switch (this) {
            // It takes one range a job.
            case GRIDENGINE -> "-t " + String.join(", then -t ", ranges);
            case LSF -> "-J 'again[" + String.join(",", ranges) + "]'";
            // One range a job, too, and its end must lie above its start.
            case PBS ->
                ranges.stream()
                        .map(range -> range.contains("-") ? range : range + "-" + (Long.parseLong(range) + 1) + ":2")
                        .collect(Collectors.joining(", then -J ", "-J ", ""));
            case PLAIN, SLURM, UNKNOWN -> "--array=" + String.join(",", ranges);
        };
    }

    /** The words that ask for that much memory on this node, or null if the owner has none. */
    @Nullable
    String askForMemory(Size total, long slotCount, JobRecord record) {
        Size perSlot = new Size(total.bytes() / Math.max(1, slotCount));
        boolean bySlot = record.limits().memory().perSlot() != null;
        return switch (this) {
            case PLAIN -> bySlot ? "--memory-per-slot " + roundedUp(perSlot) : memory + " " + roundedUp(total);
            case SLURM -> bySlot ? "--mem-per-cpu=" + roundedUp(perSlot) : memory + "=" + roundedUp(total);
            case GRIDENGINE -> memory + "=" + roundedUp(perSlot);
            case PBS -> record.facts().hasSeveralTasks() ? null : memory + "=" + roundedUp(total) + "B";
            // LSF's cgroup does not tell whether its limit is for each slot.
            case LSF ->
                record.limits().memory().source().kind() == Source.Kind.SCHEDULER
                        ? memory + " " + roundedUp(bySlot ? perSlot : total) + "B"
                        : null;
            case UNKNOWN -> null;
        };
    }

    /** In upper case, which every scheduler reads as base 1024. */
    public static String roundedUp(Size size) {
        long mebibytes = Math.max(1, (size.bytes() + (1 << 20) - 1) >> 20);
        long step = mebibytes > 4096 ? 1024 : mebibytes > 500 ? 100 : 10;
        long rounded = (mebibytes + step - 1) / step * step;
        return rounded % 1024 == 0 ? rounded / 1024 + "G" : rounded + "M";
    }
}
