package org.cgwarden.report;

import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/** How the owner asks for things, in the option names of the scheduler that the job came from. */
enum Dialect {
    PLAIN("--slots", "--memory", "--cpu-time", "--wall-time"),
    SLURM("--cpus-per-task", "--mem", null, "--time"),
    GRIDENGINE("-pe", "-l h_rss", "-l h_cpu", "-l h_rt"),
    // LSF passes on no limit: they come from the site's rules for the queue.
    LSF("-n", null, null, null),
    // The owner may well have options, but their names are not known.
    UNKNOWN("", "", "", "");

    private final String slots;
    private final @Nullable String memory;
    private final @Nullable String cpuTime;
    private final @Nullable String wallTime;

    Dialect(String slots, @Nullable String memory, @Nullable String cpuTime, @Nullable String wallTime) {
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
            case UNKNOWN -> UNKNOWN;
        };
    }

    /** The option that raises a limit, or null if the owner has none. */
    @Nullable
    String option(Reason limit) {
        return switch (limit) {
            case MEMORY_LIMIT -> memory;
            case CPU_TIME_LIMIT -> cpuTime;
            case WALL_TIME_LIMIT -> wallTime;
            default -> null;
        };
    }

    /** An option in brackets, to follow "ask for more". */
    String hint(String option) {
        return this == PLAIN || this == UNKNOWN ? "" : " (" + option + ")";
    }

    @Nullable
    String askForSlots(long count) {
        return switch (this) {
            case SLURM -> slots + "=" + count + " for one task";
            case GRIDENGINE -> count == 1 ? "no " + slots : slots + " NAME " + count;
            case UNKNOWN -> null;
            default -> slots + " " + count;
        };
    }

    /** The words that ask for that much memory on this node, or null if the owner has none. */
    @Nullable
    String askForMemory(Size total, long slotCount, JobRecord record) {
        Size perSlot = new Size(total.bytes() / Math.max(1, slotCount));
        boolean bySlot = record.limits().memoryPerSlot() != null;
        return switch (this) {
            case PLAIN -> bySlot ? "--memory-per-slot " + roundedUp(perSlot) : memory + " " + roundedUp(total);
            case SLURM -> bySlot ? "--mem-per-cpu=" + roundedUp(perSlot) : memory + "=" + roundedUp(total);
            case GRIDENGINE -> memory + "=" + roundedUp(perSlot);
            case LSF, UNKNOWN -> null;
        };
    }

    /** In upper case, which every scheduler reads as base 1024. */
    private static String roundedUp(Size size) {
        long mebibytes = Math.max(1, (size.bytes() + (1 << 20) - 1) >> 20);
        long step = mebibytes > 4096 ? 1024 : mebibytes > 500 ? 100 : 10;
        long rounded = (mebibytes + step - 1) / step * step;
        return rounded % 1024 == 0 ? rounded / 1024 + "G" : rounded + "M";
    }
}
