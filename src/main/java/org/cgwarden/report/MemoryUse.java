package org.cgwarden.report;

import org.cgwarden.model.Size;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.report.listing.Figure;
import org.jspecify.annotations.Nullable;

/** What the kernel's peak and the few samples say about a job's memory. */
public record MemoryUse(JobRecord job) {
    /** Less than this is not worth a word. */
    static final Size TRIFLE = Size.mebibytes(1);

    @Nullable
    public Size peak() {
        return job.usage().memory().peak();
    }

    /** The sample with the most resident memory. */
    @Nullable
    MemorySample fullest() {
        return job.usage().memory().mostResident();
    }

    /** A lower bound of what the job needed. */
    @Nullable
    public Size resident() {
        MemorySample fullest = fullest();
        return fullest == null ? null : fullest.resident();
    }

    /** The most file cache in any sample that is kept. */
    Size cache() {
        MemorySample fullest = fullest();
        MemorySample latest = job.usage().memory().latest();
        return new Size(Math.max(
                fullest == null ? 0 : fullest.cache().bytes(),
                latest == null ? 0 : latest.cache().bytes()));
    }

    /** Whether cache was seen to fill most of the peak, and nothing else was. */
    boolean peakIsCache() {
        Size peak = peak();
        Size resident = resident();
        return peak != null
                && Slowness.of(job).stream().noneMatch(Slowness::isForLackOfMemory)
                && cache().exceeds(TRIFLE)
                && cache().times(2).exceeds(peak)
                && (resident == null || peak.exceeds(resident.times(2)));
    }

    /** The best figure for what the job could not have done without. Samples of only a part of the job give none. */
    @Nullable
    public Size needed() {
        if (job.has(Warning.Kind.PARTLY_SEEN) || (job.hasLostItsState() && peak() == null)) {
            return null;
        }
        return peakIsCache() ? resident() : Figure.memory(job).value();
    }
}
