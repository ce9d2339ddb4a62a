package org.cgwarden.report;

import com.google.common.collect.Comparators;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.cgwarden.model.Nullables;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.usage.Timeline;
import org.jspecify.annotations.Nullable;

/**
 * What would safely have been enough for some runs, margins included. Null means that the evidence leaves doubt, and
 * doubt about one run is doubt about all of them.
 */
public record Needs(
        @Nullable Size memory,
        @Nullable Long slots,
        @Nullable Span time) {
    public static final Needs DOUBT = new Needs(null, null, null);

    /** A shorter job is never told to ask for less. */
    static final Span SHORTEST_ENDED = Span.seconds(2);

    /** A job that still runs is told to ask for less only after this long. */
    private static final Span SHORTEST_RUNNING = Span.seconds(600);
    /** The next run gets twice the time of this run, and at least this much more. */
    private static final Span SPARE_TIME = Span.seconds(300);

    /** A job that kept 2.1 CPUs busy fits on 2: CPU time moves in ticks, so a short stretch can read high. */
    private static final double CPU_ROUNDING = 0.1;

    /**
     * The needs of a run that completed with status 0, or has run for long enough. They are all in doubt if the run
     * lost a process, left work running, or has no count of OOM kills.
     */
    public static Needs of(JobRecord job) {
        return of(job, false);
    }

    /** {@code finishing} says that the job's script has just ended, and its scheduler has not yet said how. */
    public static Needs of(JobRecord job, boolean finishing) {
        boolean whole = job.verdict() == null
                ? finishing && Objects.requireNonNullElse(job.exitStatus(), 0) == 0
                : job.endedAs(Reason.COMPLETED) && !job.hasFailed();
        Span active = job.active();
        if (active == null) {
            return DOUBT;
        }
        boolean wellOn = job.verdict() == null && !SHORTEST_RUNNING.exceeds(active);
        boolean lostNone = Objects.equals(job.usage().memory().oomKills(), 0L);
        boolean cutShort = !lostNone || job.leftRunning() > 0;
        if (!job.bearsAdvice() || cutShort || SHORTEST_ENDED.exceeds(active) || !(whole || wellOn)) {
            return DOUBT;
        }
        List<Slowness> slow = Slowness.of(job);
        // A job that was slowed down might use more CPUs once the cause is gone.
        Long slots = slow.isEmpty() ? slotsOf(job) : null;
        Size memory = slow.stream().anyMatch(Slowness::isForLackOfMemory) ? null : memoryOf(job);
        return new Needs(memory, slots, whole ? Comparators.max(active.times(2), active.plus(SPARE_TIME)) : null);
    }

    /** If the job ran under its limit without swap, that limit is enough, even where the margin asks for more. */
    private static @Nullable Size memoryOf(JobRecord job) {
        Size needed = MemoryNeed.of(job);
        if (needed == null) {
            return null;
        }
        Size enough = Margin.afterOneRun(needed);
        Size swap = Objects.requireNonNullElse(job.usage().insight().swapPeak(), Size.ZERO);
        return swap.equals(Size.ZERO) && job.facts().mode() == Mode.ENFORCE
                ? Comparators.min(enough, job.limits().memory().value())
                : enough;
    }

    /** A job may work in bursts, so this goes by its busiest stretch and by the threads that wanted a CPU. */
    private static Long slotsOf(JobRecord job) {
        Timeline timeline = job.usage().insight().timeline();
        double busiest = IntStream.range(0, timeline.points().size())
                .mapToDouble(timeline::busyCpus)
                .reduce(busyCpus(job), Math::max);
        int threads = Objects.requireNonNullElse(job.usage().tasks().busyThreads(), 0);
        return Math.min(
                job.facts().slots(), slotsFor(job, Math.max(threads, Math.max(1, Math.ceil(busiest - CPU_ROUNDING)))));
    }

    /** The CPUs that the job kept busy on average. The job must bear advice, so that both times are known. */
    static double busyCpus(JobRecord job) {
        return Objects.requireNonNull(job.usage().cpu().total()).toSeconds()
                / Objects.requireNonNull(job.active()).toSeconds();
    }

    /** A slot may be a whole core of several CPUs. */
    static long slotsFor(JobRecord job, double cpus) {
        return (long)
                Math.ceil(cpus * job.facts().slots() / Math.max(job.facts().slots(), job.cpusHeld()));
    }

    Needs and(Needs other) {
        return new Needs(
                Nullables.both(memory, other.memory, Comparators::max),
                Nullables.both(slots, other.slots, Math::max),
                Nullables.both(time, other.time, Comparators::max));
    }
}
