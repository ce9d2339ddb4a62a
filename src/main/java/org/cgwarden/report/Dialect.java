package org.cgwarden.report;

import com.google.common.collect.Comparators;
import com.google.common.math.LongMath;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.SortedSet;
import java.util.stream.Collectors;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.model.scheduling.Origin;
import org.jspecify.annotations.Nullable;

/** How the owner asks for things, in the option names of the scheduler that the job came from. */
public enum Dialect {
    PLAIN("--slots", "--memory", "--cpu-time", "--wall-time"),
    SLURM("--cpus-per-task", "--mem", null, "--time"),
    GRIDENGINE("-pe", "-l h_rss", "-l h_cpu", "-l h_rt"),
    LSF("-n", "-M", "-c", "-W"),
    // ncpus and mem are parts of "-l select". That option may hold resources that no record has, so it is left out.
    PBS("ncpus", "mem", "-l cput", "-l walltime"),
    // A scheduler that only a later release knows. Its option names are unknown.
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

    /** What the scheduler's users call a slot. */
    public String slot() {
        return this == SLURM ? "CPU" : "slot";
    }

    public String queue() {
        return this == SLURM ? "partition" : "queue";
    }

    /** Whether the owner has any way to raise that limit. */
    private boolean canRaise(Reason reason, Limit<?> limit) {
        // Where a rule set the limit, cgwarden may not read LSF's own limit at all.
        return this == LSF
                ? limit.source().kind() != Source.Kind.OTHER
                : reason != Reason.CPU_TIME_LIMIT || cpuTime != null;
    }

    /** Whether the owner can raise that limit of the job. They cannot if the limit is the most that the queue gives. */
    boolean canRaise(Reason reason, JobRecord record) {
        RequestForm request = new RequestForm(record);
        Limits limits = record.limits();
        Span mostTime = request.most().wallTime();
        return switch (reason) {
            case MEMORY_LIMIT ->
                canRaise(reason, limits.memory())
                        && request.granted(
                                        request.limit().times(2), record.facts().slots())
                                .exceeds(request.limit());
            case WALL_TIME_LIMIT ->
                canRaise(reason, limits.wallTime())
                        && (mostTime == null
                                || mostTime.exceeds(limits.wallTime().value()));
            default -> canRaise(reason, limits.cpuTime());
        };
    }

    /**
     * The option that asks for that many slots. Null if the option depends on the job's tasks, or on the name of its
     * parallel environment.
     */
    @Nullable
    String askForSlots(long count, JobRecord record) {
        RequestForm request = new RequestForm(record);
        long cpus = request.cpusIn(count);
        Integer perGpu = request.cpus().perGpu();
        if (perGpu != null) {
            return "--cpus-per-gpu="
                    + LongMath.divide(cpus * perGpu, request.cpus().granted(), RoundingMode.CEILING);
        }
        return switch (this) {
            case SLURM, PBS -> record.facts().hasSeveralTasks() ? null : slots + "=" + cpus;
            case GRIDENGINE, UNKNOWN -> null;
            case PLAIN, LSF -> slots + " " + cpus;
        };
    }

    /** The option by which an owner asks to have a node alone. */
    String exclusive() {
        return switch (this) {
            case SLURM -> "--exclusive";
            case LSF -> "-x";
            case PBS -> "place=excl";
            case PLAIN, GRIDENGINE, UNKNOWN -> "an exclusive resource";
        };
    }

    /**
     * The option that asks for that much wall or CPU time, or for the most that the queue allows. Null if the owner has
     * no such option.
     */
    @Nullable
    String askForTime(Reason limit, Span total, JobRecord record) {
        boolean bySlot = limit == Reason.CPU_TIME_LIMIT
                && (this == GRIDENGINE || record.limits().cpuTime().perSlot() != null);
        RequestForm request = new RequestForm(record);
        long whole = wholeSeconds(
                total.toSeconds() / (bySlot ? request.cpusIn(record.facts().slots()) : 1));
        Span most = limit == Reason.CPU_TIME_LIMIT ? null : request.most().wallTime();
        if (most != null) {
            // A QOS may have let the job pass its partition's limit.
            whole = Math.min(whole, (long)
                    Comparators.max(most, record.limits().wallTime().value()).toSeconds());
        }
        return inWords(limit, whole, bySlot, record);
    }

    private @Nullable String inWords(Reason limit, long whole, boolean bySlot, JobRecord record) {
        String option = limit == Reason.CPU_TIME_LIMIT ? cpuTime : wallTime;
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

    /**
     * Rounds up: to hours above 6 h, to 5 minutes above 5 minutes, and to minutes above 1 minute or for Slurm and LSF.
     */
    private long wholeSeconds(double seconds) {
        boolean minutes = this == SLURM || this == LSF;
        long step = seconds > 6 * 3600 ? 3600 : seconds > 300 ? 300 : seconds > 60 || minutes ? 60 : 1;
        return (long) Math.ceil(seconds / step) * step;
    }

    /** The option that runs those tasks of an array again. */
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
            // Grid Engine takes only one range for each job.
            case GRIDENGINE -> "-t " + String.join(", then -t ", ranges);
            case LSF -> "-J 'again[" + String.join(",", ranges) + "]'";
            // OpenPBS takes only one range too, and the range's end must lie above its start.
            case PBS ->
                ranges.stream()
                        .map(range -> range.contains("-") ? range : range + "-" + (Long.parseLong(range) + 1) + ":2")
                        .collect(Collectors.joining(", then -J ", "-J ", ""));
            case PLAIN, SLURM, UNKNOWN -> "--array=" + String.join(",", ranges);
        };
    }

    /**
     * The option that asks for that much memory on this node, or for the most that the queue allows. Null if the owner
     * has no such option.
     */
    @Nullable
    String askForMemory(Size total, long slotCount, JobRecord record) {
        RequestForm request = new RequestForm(record);
        Asked.Per per = request.per();
        boolean more = total.exceeds(request.limit());
        if (per == Asked.Per.UNKNOWN) {
            return null;
        }
        String amount = written(request.amount(total, per, slotCount));
        return switch (this) {
            case PLAIN -> memory + (per == Asked.Per.CPU ? "-per-slot " : " ") + amount;
            case SLURM ->
                (slotCount == record.facts().slots() ? keepingCpus(request, more) : "") + memory
                        + (per == Asked.Per.NODE ? "" : "-per-" + per.word()) + "=" + amount;
            case GRIDENGINE -> withAddressSpace(memory + "=" + amount, total, slotCount, request);
            case PBS -> record.facts().hasSeveralTasks() ? null : memory + "=" + amount + "B";
            // LSF's cgroup does not tell whether its limit is for each slot.
            case LSF ->
                record.limits().memory().source().kind() == Source.Kind.SCHEDULER ? memory + " " + amount + "B" : null;
            case UNKNOWN -> null;
        };
    }

    /**
     * Asks for the job's present CPUs too, if Slurm may have added some for the job's memory. A new request would
     * otherwise lose those CPUs and the memory that comes with them. A record of 0.2.0 does not tell whether Slurm
     * added any.
     */
    private String keepingCpus(RequestForm request, boolean more) {
        JobFacts job = request.job().facts();
        boolean perCpu = request.per() == Asked.Per.CPU;
        boolean atRisk = job.asked() == null
                ? perCpu && !more && job.slots() > 1
                : request.mayHaveAddedCpus() && (perCpu || !more);
        int perTask = Objects.requireNonNullElse(request.cpus().perTask(), 1);
        String option =
                job.hasSeveralTasks() && perTask > 1 ? slots + "=" + perTask : askForSlots(job.slots(), request.job());
        return atRisk && option != null ? option + " " : "";
    }

    /** h_vmem also limits memory, so it is raised too. It is never lowered: programs map far more than they use. */
    private static String withAddressSpace(String resident, Size total, long slotCount, RequestForm request) {
        Asked.Memory space = request.addressSpace();
        if (space == null || !total.exceeds(space.size().times(request.factor(space.per(), slotCount)))) {
            return resident;
        }
        return (request.memory() == null ? "-l " : resident + ",") + "h_vmem="
                + written(request.amount(total, space.per(), slotCount));
    }

    /** Writes the unit in upper case, which every scheduler reads as base 1024. */
    public static String roundedUp(Size size) {
        return written(Size.mebibytes(roundedMebibytes(size)));
    }

    /** Rounds up: to 1 GiB above 4 GiB, to 100 MiB above 500 MiB, and otherwise to 10 MiB. */
    static long roundedMebibytes(Size size) {
        long mebibytes = Math.max(1, (size.bytes() + (1 << 20) - 1) >> 20);
        long step = mebibytes > 4096 ? 1024 : mebibytes > 500 ? 100 : 10;
        return (mebibytes + step - 1) / step * step;
    }

    private static String written(Size size) {
        long mebibytes = size.bytes() >> 20;
        return mebibytes % 1024 == 0 ? mebibytes / 1024 + "G" : mebibytes + "M";
    }
}
