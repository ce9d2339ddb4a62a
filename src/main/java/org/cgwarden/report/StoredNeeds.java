package org.cgwarden.report;

import com.google.common.collect.Comparators;
import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.Programs;
import org.jspecify.annotations.Nullable;

/**
 * What would have been enough for one run, as the database's {@code enough_} columns hold it. A summary of a million
 * rows has no time to read more than those columns. So advice from history starts from these figures in every store,
 * and all stores give the same answer.
 */
public final class StoredNeeds {
    /** {@code enough_memory_bytes} is 1.5 times the need plus this amount. Stored rows have it, so it cannot change. */
    public static final Size SPARE = Size.mebibytes(16);

    /** A program that takes a share of the limit for its heap is given this many times what it used, with no margin. */
    public static final int HEAP_FACTOR = 4;

    private StoredNeeds() {}

    public static Needs of(JobRecord job) {
        Needs needs = Needs.of(job);
        if (isOldRecord(job)) {
            return new Needs(needs.memory() == null ? null : enoughForOldRecord(job), needs.slots(), needs.time());
        }
        // The need is not cut down to the run's limit. That would hide the need of every run that followed the advice.
        Size need = needs.memory() == null ? null : MemoryNeed.of(job);
        Long slots = needs.slots();
        // Both memory and slots are null for a complete run only if it lacked memory. PastRuns relies on this.
        if (slots == null && needs.time() != null && Slowness.of(job).stream().noneMatch(Slowness::isForLackOfMemory)) {
            slots = (long) job.facts().slots();
        }
        return new Needs(need == null ? null : withMargin(need), slots, needs.time());
    }

    /** Whether the record tells no more than one of release 0.2.0. */
    private static boolean isOldRecord(JobRecord job) {
        return job.usage().memory().needed() == null
                && job.usage().insight().programs().equals(Programs.NONE);
    }

    /** The figure that release 0.2.0 stored for a run whose need is known. */
    private static Size enoughForOldRecord(JobRecord job) {
        Size peak = Objects.requireNonNull(job.usage().memory().peak());
        Footprint footprint = Objects.requireNonNull(job.usage().insight().footprint());
        Size used = peak.plus(Objects.requireNonNullElse(job.usage().insight().swapPeak(), Size.ZERO));
        Size enough = Comparators.max(
                withMargin(used).plus(footprint.files()), used.times(footprint.sizesOwnHeap() ? HEAP_FACTOR : 1));
        return used.equals(peak) && job.facts().mode() == Mode.ENFORCE
                ? Comparators.min(enough, job.limits().memory().value())
                : enough;
    }

    private static Size withMargin(Size need) {
        return new Size(need.bytes() / 2).times(3).plus(SPARE);
    }

    /** What the run needed, without the margin that is in {@code enough}. */
    public static Size withoutMargin(Size enough, @Nullable Size peak, Size limit) {
        if (peak != null && enough.equals(peak.times(HEAP_FACTOR))) {
            return enough;
        }
        if (enough.equals(limit)) {
            // Release 0.2.0 cut the figure down to the limit. If the peak with its margin stays below the limit, then a
            // heap or mapped files raised the figure.
            return peak != null && !limit.exceeds(withMargin(peak)) ? peak : limit;
        }
        return new Size(Math.max(0, enough.bytes() - SPARE.bytes()) / 3 * 2);
    }
}
