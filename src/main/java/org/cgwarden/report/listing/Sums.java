package org.cgwarden.report.listing;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.report.Dialect;
import org.cgwarden.report.MemoryUse;
import org.jspecify.annotations.Nullable;

/** What one or more jobs add up to in a summary. Hours that are not known are left out. */
public final class Sums {
    static final Sums NONE = new Sums(PastRuns.NONE, new double[Column.ALL.size()]);

    private static final double HOUR = 3600;
    private static final double GIB = 1 << 30;

    /** By {@link Column}. */
    private final double[] values;

    private final PastRuns runs;

    public enum Kind {
        /** Counts jobs. */
        COUNT,
        /** Counts the jobs whose hours are left out of a sum. */
        UNKNOWN,
        /** Adds up hours. */
        HOURS
    }

    /** The summary's output, the history's index and the database's query all have these columns, in this order. */
    public enum Column {
        /** Records: a job has one for each of its nodes. */
        JOBS(Kind.COUNT),
        KILLED(Kind.COUNT),
        CORE_HOURS(Kind.HOURS),
        WASTED_CORE_HOURS(Kind.HOURS),
        MEMORY_GIB_HOURS(Kind.HOURS),
        WASTED_MEMORY_GIB_HOURS(Kind.HOURS),

        /** A job counts once, however many nodes it had. */
        DISTINCT_JOBS(Kind.COUNT),
        DISTINCT_KILLED(Kind.COUNT),
        GPU_HOURS(Kind.HOURS),
        IDLE_GPU_HOURS(Kind.HOURS),

        JOBS_OF_UNKNOWN_TIME(Kind.UNKNOWN),
        JOBS_OF_UNKNOWN_CPU_USE(Kind.UNKNOWN),
        JOBS_OF_UNKNOWN_MEMORY_USE(Kind.UNKNOWN),
        JOBS_OF_UNKNOWN_GPU_TIME(Kind.UNKNOWN),
        JOBS_OF_UNKNOWN_GPU_USE(Kind.UNKNOWN),
        /** Is never printed. It chooses the words of a table or page. */
        SLURM_JOBS(Kind.COUNT);

        /** The columns that release 0.2.0 has in its CSV and its database. */
        public static final ImmutableList<Column> RELEASED =
                ImmutableList.copyOf(EnumSet.range(JOBS, WASTED_MEMORY_GIB_HOURS));

        public static final ImmutableList<Column> ALL = ImmutableList.copyOf(values());

        public final Kind kind;

        Column(Kind kind) {
            this.kind = kind;
        }

        /** The column's name in JSON, CSV and SQL. */
        public String key() {
            return Ascii.toLowerCase(name());
        }
    }

    /** One value for each column, in their order. */
    public Sums(PastRuns runs, double... values) {
        this.runs = runs;
        this.values = values;
    }

    public static Sums of(JobRecord job, PastRuns runs) {
        Span active = job.active();
        Span wall = job.wall();
        double held = active == null ? 0 : active.toSeconds() * job.cpusHeld() / HOUR;
        Size limit = job.limits().memory().value();
        double hours = limit.isUnlimited() || wall == null ? 0 : wall.toSeconds() / HOUR;
        Size needed = new MemoryUse(job).needed();
        Double efficiency = job.cpuEfficiency();
        List<GpuUse> gpus = job.usage().gpus().held();
        // A suspended job keeps its GPUs.
        double gpuHoursEach = wall == null ? 0 : wall.toSeconds() / HOUR;
        double[] idleShares = gpus.stream()
                .filter(gpu -> !gpu.holding().shared())
                .flatMap(gpu -> Stream.ofNullable(gpu.utilization()))
                .mapToDouble(busy -> 1 - busy)
                .toArray();
        boolean unknownGpuTime = job.has(Warning.Kind.GPUS_UNKNOWN) || (wall == null && !gpus.isEmpty());
        return new Sums(
                runs,
                1,
                count(job.wasKilled()),
                held,
                efficiency == null ? 0 : held * (1 - efficiency),
                hours * limit.bytes() / GIB,
                needed == null ? 0 : hours * Math.max(0, limit.bytes() - needed.bytes()) / GIB,
                1,
                count(job.wasKilled()),
                gpuHoursEach * gpus.size(),
                gpuHoursEach * Arrays.stream(idleShares).sum(),
                count(active == null),
                count(active == null || (held > 0 && efficiency == null)),
                count(wall == null ? !limit.isUnlimited() : hours > 0 && needed == null),
                count(unknownGpuTime),
                count(unknownGpuTime || idleShares.length < gpus.size()),
                count(job.facts().isFrom(Scheduler.SLURM)));
    }

    /** Adds to the counts of distinct jobs and distinct kills. NaN makes a count unknown. */
    Sums withMoreJobs(double jobs, double killed) {
        double[] changed = values.clone();
        changed[Column.ALL.indexOf(Column.DISTINCT_JOBS)] += jobs;
        changed[Column.ALL.indexOf(Column.DISTINCT_KILLED)] += killed;
        return new Sums(runs, changed);
    }

    private static int count(boolean applies) {
        return applies ? 1 : 0;
    }

    Sums plus(Sums other) {
        double[] sum = new double[values.length];
        Arrays.setAll(sum, n -> values[n] + other.values[n]);
        return new Sums(runs.plus(other.runs), sum);
    }

    /** The dialect whose words, such as "partition", suit all of these jobs. */
    Dialect dialect() {
        return get(Column.SLURM_JOBS) > 0 && get(Column.SLURM_JOBS) == get(Column.JOBS) ? Dialect.SLURM : Dialect.PLAIN;
    }

    public PastRuns runs() {
        return runs;
    }

    public double get(Column column) {
        return values[Column.ALL.indexOf(column)];
    }

    /** Whether those hours leave out a job, and so are a lower bound. */
    public boolean isPartial(Column hours) {
        return get(
                        switch (hours) {
                            case WASTED_CORE_HOURS -> Column.JOBS_OF_UNKNOWN_CPU_USE;
                            case WASTED_MEMORY_GIB_HOURS -> Column.JOBS_OF_UNKNOWN_MEMORY_USE;
                            case GPU_HOURS -> Column.JOBS_OF_UNKNOWN_GPU_TIME;
                            case IDLE_GPU_HOURS -> Column.JOBS_OF_UNKNOWN_GPU_USE;
                            default -> Column.JOBS_OF_UNKNOWN_TIME;
                        })
                > 0;
    }

    /** A Double for hours, a Long for a count, or null if unknown. Hours with a lower bound of zero are unknown. */
    public @Nullable Number value(Column column) {
        double value = get(column);
        if (column.kind == Kind.HOURS) {
            return value == 0 && isPartial(column) ? null : value;
        }
        return Double.isNaN(value) ? null : Long.valueOf((long) value);
    }
}
