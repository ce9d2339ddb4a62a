package org.cgwarden.report.listing;

import com.google.common.collect.ImmutableList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;
import org.cgwarden.report.AfterTimeLimit;
import org.cgwarden.report.Margin;
import org.cgwarden.report.MemoryUse;
import org.cgwarden.report.Needs;
import org.cgwarden.report.StoredNeeds;
import org.jspecify.annotations.Nullable;

/**
 * What the ended runs of one name say about the next run. {@code suggest} and {@code history --summary --by name} both
 * answer from this class. It keeps only counts and extremes, so the order of the runs does not matter and a database
 * can add them up. {@code PastRunsSql} repeats {@link #of} in SQL.
 */
public final class PastRuns {
    /** Fewer runs than this give no answer, unless one was killed. */
    public static final int FEWEST = 2;

    /** A run whose peak came to this share of its limit has reached the limit. */
    public static final double AT_LIMIT = 0.9;

    private static final double NO_LIMIT = Double.POSITIVE_INFINITY;
    /** A limit that was too low is multiplied by this. */
    private static final int AFTER_A_KILL = 2;

    public static final PastRuns NONE = new PastRuns(
            Part.ALL.stream().mapToDouble(part -> part.merge.nothing).toArray());

    /** How two runs' figures become one. */
    public enum Merge {
        SUM(0),
        MAX(0),
        MIN(NO_LIMIT);

        private final double nothing;

        Merge(double nothing) {
            this.nothing = nothing;
        }

        private double apply(double one, double other) {
            return this == SUM ? one + other : this == MAX ? Math.max(one, other) : Math.min(one, other);
        }
    }

    /** Memory is in bytes and time in seconds. */
    public enum Part {
        /** The runs that completed, and whose figures tell what a whole run takes. */
        WHOLE_RUNS(Merge.SUM),
        /** The whole runs whose need of memory is known. */
        MEASURED_RUNS(Merge.SUM),
        LEAST_MEMORY(Merge.MIN),
        MOST_MEMORY(Merge.MAX),
        /** The highest limit that was not too low. */
        MEMORY_GIVEN(Merge.MAX),
        /** The highest limit that was too low. */
        MEMORY_TOO_LOW(Merge.MAX),
        SLOTS(Merge.MAX),
        /** The time for the longest run, with its margin. */
        TIME(Merge.MAX),
        TIME_GIVEN(Merge.MAX),
        TIME_TOO_LOW(Merge.MAX);

        public static final ImmutableList<Part> ALL = ImmutableList.copyOf(values());

        public final Merge merge;

        Part(Merge merge) {
            this.merge = merge;
        }
    }

    private final double[] values;

    /** One value for each part, in their order. NaN says that no run gave one. */
    public PastRuns(double... values) {
        this.values = new double[values.length];
        Arrays.setAll(this.values, n -> Double.isNaN(values[n]) ? Part.ALL.get(n).merge.nothing : values[n]);
    }

    /** Uses only the figures that the database can read cheaply, so that all stores agree. */
    public static PastRuns of(JobRecord job) {
        Needs stored = StoredNeeds.of(job);
        PastRuns run = new PastRuns(NONE.values);
        run.noteMemory(job, stored);
        run.noteTime(job, stored);
        return run;
    }

    private void noteTime(JobRecord job, Needs stored) {
        Span limit = job.limits().wallTime().value();
        Span hung = AfterTimeLimit.hungFor(job);
        // More time would not have helped a run that hung, so it counts as a run that failed when it stopped working.
        if (AfterTimeLimit.ranOutOfTime(job) && hung == null) {
            // Keep the run's slots, because it would take even longer with fewer.
            set(Part.SLOTS, job.facts().slots());
            set(Part.TIME_TOO_LOW, limit.toSeconds());
            return;
        }
        if (stored.time() != null) {
            set(Part.WHOLE_RUNS, 1);
            set(Part.SLOTS, Objects.requireNonNullElse(stored.slots(), (long)
                    job.facts().slots()));
            set(Part.TIME, Math.ceil(stored.time().toSeconds()));
        } else if (job.wall() != null) {
            set(Part.TIME, Math.ceil(2 * (job.wall().toSeconds() - (hung == null ? 0 : hung.toSeconds()))));
        }
        boolean held = !limit.isUnlimited() && !job.exceeded().contains(Reason.WALL_TIME_LIMIT);
        set(Part.TIME_GIVEN, held ? limit.toSeconds() : NO_LIMIT);
    }

    private void noteMemory(JobRecord job, Needs stored) {
        Size limit = job.limits().memory().value();
        Size peak = job.usage().memory().peak();
        if (lackedMemory(job, stored)) {
            set(Part.MEMORY_TOO_LOW, limit);
            return;
        }
        Size need;
        if (stored.memory() != null) {
            need = StoredNeeds.withoutMargin(stored.memory(), peak, limit);
            set(Part.MEASURED_RUNS, 1);
            set(Part.LEAST_MEMORY, need);
        } else {
            // This run's need is in doubt. It cannot lower the answer, but the next run gets room for what it used.
            need = job.hasFailed() || peak == null ? new MemoryUse(job).resident() : peak;
        }
        set(Part.MOST_MEMORY, Objects.requireNonNullElse(need, Size.ZERO));
        boolean held = !limit.isUnlimited() && !job.exceeded().contains(Reason.MEMORY_LIMIT);
        set(Part.MEMORY_GIVEN, held ? limit.bytes() : NO_LIMIT);
    }

    /** Whether the run was killed at its own limit, lost a process there, or thrashed there. */
    private static boolean lackedMemory(JobRecord job, Needs stored) {
        Size limit = job.limits().memory().value();
        Size peak = job.usage().memory().peak();
        if (limit.isUnlimited() || job.endedAs(Reason.HOST_OUT_OF_MEMORY) || job.endedAs(Reason.POOL_OUT_OF_MEMORY)) {
            return false;
        }
        // No column says that a run thrashed. Such a run was complete, yet has no figure for memory or slots.
        boolean thrashed = stored.time() != null && stored.memory() == null && stored.slots() == null;
        boolean atLimit =
                job.facts().mode() == Mode.ENFORCE && peak != null && peak.bytes() >= AT_LIMIT * limit.bytes();
        return job.endedAs(Reason.MEMORY_LIMIT) || (atLimit && (thrashed || job.oomKills() > 0));
    }

    /** All the nodes of a job are one run. If one of them failed or is missing, the others may have stopped early. */
    public static PastRuns of(List<JobRecord> nodes, boolean allThere) {
        List<PastRuns> each = nodes.stream().map(PastRuns::of).toList();
        PastRuns run = each.stream().reduce(NONE, PastRuns::plus);
        for (Part count : List.of(Part.WHOLE_RUNS, Part.MEASURED_RUNS)) {
            run.set(count, allThere && run.get(count) == nodes.size() ? 1 : 0);
        }
        // The request must suit the fullest node, so the other nodes do not widen the spread.
        run.set(Part.LEAST_MEMORY, run.get(Part.MEASURED_RUNS) > 0 ? run.get(Part.MOST_MEMORY) : NO_LIMIT);
        return run;
    }

    public PastRuns plus(PastRuns other) {
        double[] sum = new double[values.length];
        Arrays.setAll(sum, n -> Part.ALL.get(n).merge.apply(values[n], other.values[n]));
        return new PastRuns(sum);
    }

    public double get(Part part) {
        return values[Part.ALL.indexOf(part)];
    }

    private void set(Part part, Size size) {
        set(part, (double) size.bytes());
    }

    private void set(Part part, double value) {
        values[Part.ALL.indexOf(part)] = value;
    }

    /** What the next run should ask for on each of its nodes. A figure is null if there is too little evidence. */
    public Needs next() {
        return new Needs(memory(), get(Part.WHOLE_RUNS) < FEWEST ? null : (long) get(Part.SLOTS), time());
    }

    private @Nullable Size memory() {
        long runs = (long) get(Part.MEASURED_RUNS);
        double most = get(Part.MOST_MEMORY);
        double given = get(Part.MEMORY_GIVEN);
        double tooLow = get(Part.MEMORY_TOO_LOW);
        if (runs < FEWEST && tooLow == 0) {
            return null;
        }
        Size least = new Size((long) Math.min(most, get(Part.LEAST_MEMORY)));
        Size withMargin = Margin.afterRuns(Math.max(1, runs), least, new Size((long) most));
        // Only a kill raises the answer above the highest limit so far. A program that takes all that it is given would
        // otherwise grow for ever.
        double enough = Math.min(given, (double) withMargin.bytes());
        // Once a run has completed with more memory than the killed run had, the formula holds again.
        boolean overtaken = runs > 0 && Math.min(most, given) > tooLow;
        return new Size((long) (overtaken ? enough : Math.max(enough, AFTER_A_KILL * tooLow)));
    }

    private @Nullable Span time() {
        double tooLow = get(Part.TIME_TOO_LOW);
        double enough = Math.max(Math.min(get(Part.TIME), get(Part.TIME_GIVEN)), AFTER_A_KILL * tooLow);
        return get(Part.WHOLE_RUNS) < FEWEST && tooLow == 0 ? null : Span.seconds((long) Math.ceil(enough));
    }
}
