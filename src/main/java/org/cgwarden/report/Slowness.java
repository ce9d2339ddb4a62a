package org.cgwarden.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.cgwarden.model.Nullables;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.report.listing.PastRuns;
import org.jspecify.annotations.Nullable;

/**
 * Why a job is slow, if the kernel's counters show why. A running job is judged first by its last few seconds. Waits
 * for I/O and for CPUs show only where the kernel has pressure counters.
 */
record Slowness(Kind kind, String finding) {
    enum Kind {
        THRASHING,
        SWAPPING,
        IO,
        PINNED,
        SHARED_CPUS
    }

    /** Waits for I/O or CPUs are judged only over a period of at least this length. */
    private static final Span SHORTEST = Span.seconds(2);
    /** A job is swapping only if it read more than this back from swap. */
    private static final Size LEAST_SWAPPED_IN = Size.mebibytes(32);
    /** Thrashing and swapping count if the job waited for memory and I/O for this share of its time. */
    private static final double NOTICEABLE = 0.05;
    /** A job is slow if all of it waited for I/O, or for a CPU, for this share of its time. */
    private static final double SLOW = 0.25;

    /**
     * Thrashing and swapping also count at this many bytes a second, since the kernel may have no pressure counters.
     */
    private static final double NOTICEABLE_RATE = 5 << 20;

    static List<Slowness> of(JobRecord job) {
        Insight insight = job.usage().insight();
        List<Slowness> lately = insight.lately() == null ? List.of() : within(job, insight.lately());
        Span active = job.active();
        if (!job.isUnderstood()) {
            return List.of();
        }
        return lately.isEmpty() && active != null && !job.has(Warning.Kind.PARTLY_SEEN)
                ? within(job, new WaitCounters.Period(active, insight.waitCounters()))
                : lately;
    }

    private static List<Slowness> within(JobRecord job, WaitCounters.Period period) {
        WaitCounters waitCounters = period.waitCounters();
        List<Slowness> found = new ArrayList<>();
        Size limit = job.limits().memory().value();
        Size again = Objects.requireNonNullElse(waitCounters.refaulted(), Size.ZERO);
        Size swapped = Objects.requireNonNullElse(waitCounters.swappedIn(), Size.ZERO);
        // A job thrashes if it has read twice its limit again after the kernel dropped that data. One pass over a large
        // file drops pages too, but never reads them again.
        if (isAtLimit(job) && again.exceeds(limit.times(2)) && costsTime(again, period) && !readsItsSpill(job)) {
            found.add(new Slowness(
                    Kind.THRASHING, "thrashing at its memory limit: it reread " + again + " of dropped data"));
        }
        if (swapped.exceeds(LEAST_SWAPPED_IN) && costsTime(swapped, period)) {
            found.add(new Slowness(Kind.SWAPPING, "swapping: it read " + swapped + " back from swap"));
        }
        if (SHORTEST.exceeds(period.length())) {
            return found;
        }
        if (found.isEmpty() && share(waitCounters.ioWait(), period) >= SLOW) {
            found.add(new Slowness(
                    Kind.IO,
                    "waiting for I/O " + Words.percent(share(waitCounters.ioWait(), period)) + " of the time"));
        }
        forCpus(job, period).ifPresent(found::add);
        return found;
    }

    private static Optional<Slowness> forCpus(JobRecord job, WaitCounters.Period period) {
        int threads = Objects.requireNonNullElse(job.usage().tasks().busyThreads(), 0);
        int allowed = Objects.requireNonNullElse(job.usage().tasks().busyCpus(), Integer.MAX_VALUE);
        // The job is pinned if its busy threads were allowed fewer CPUs than they wanted and than the job held.
        if (allowed < Math.min(threads, job.cpusHeld())) {
            return Optional.of(new Slowness(
                    Kind.PINNED,
                    threads + " busy threads were pinned to " + allowed + " of its " + job.cpusHeld() + " CPUs"));
        }
        Span lost = lostCpuTime(job, period.waitCounters());
        // A process that is frozen while it waits for a CPU goes on counting as waiting, so subtract the suspensions.
        Span suspended = job.suspended().total();
        double cpu = share(Nullables.both(lost, suspended, Span::minus), period);
        return cpu < SLOW
                ? Optional.empty()
                : Optional.of(new Slowness(
                        Kind.SHARED_CPUS, "waiting " + Words.percent(cpu) + " of the time for CPUs that it shares"));
    }

    /**
     * A program such as sort writes what does not fit to disk, and reads that back by design. This is no thrashing,
     * provided that the files which the job keeps in use take under half of its limit.
     */
    private static boolean readsItsSpill(JobRecord job) {
        Insight insight = job.usage().insight();
        return insight.programs().oneThat(KnownProgram.Sizing.FILLS).isPresent()
                && insight.footprint() != null
                && job.limits()
                        .memory()
                        .value()
                        .exceeds(insight.footprint().files().times(2));
    }

    /**
     * The time that the job lost to other work on its CPUs. If it has more threads than CPUs, they wait for each other,
     * so only the time in which all of them waited counts.
     */
    private static @Nullable Span lostCpuTime(JobRecord job, WaitCounters waitCounters) {
        Integer busy = job.usage().tasks().busyThreads();
        return busy != null && busy <= job.cpusHeld() && waitCounters.cpuStarved() == null
                ? waitCounters.cpuWait()
                : waitCounters.cpuStarved();
    }

    /** Whether the job reached its memory limit. Where the kernel keeps no peak, the job is assumed to have done so. */
    static boolean isAtLimit(JobRecord job) {
        Size peak = job.usage().memory().peak();
        Size limit = job.limits().memory().value();
        return job.facts().mode() == Mode.ENFORCE
                && !limit.isUnlimited()
                && (peak == null || peak.bytes() >= PastRuns.AT_LIMIT * limit.bytes());
    }

    private static boolean costsTime(Size read, WaitCounters.Period period) {
        WaitCounters waitCounters = period.waitCounters();
        return share(waitCounters.memoryWait(), period) + share(waitCounters.ioWait(), period) >= NOTICEABLE
                || read.bytes() >= NOTICEABLE_RATE * period.length().toSeconds();
    }

    private static double share(@Nullable Span wait, WaitCounters.Period period) {
        return wait == null
                ? 0
                : Math.min(1, wait.toSeconds() / Math.max(0.001, period.length().toSeconds()));
    }

    boolean isForLackOfMemory() {
        return kind == Kind.THRASHING || kind == Kind.SWAPPING;
    }
}
