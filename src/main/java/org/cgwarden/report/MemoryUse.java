package org.cgwarden.report;

import com.google.common.collect.Comparators;
import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.report.listing.Figure;
import org.jspecify.annotations.Nullable;

/** What a job's memory was made of. It goes by the kernel's peak, the bound on the job's need, and a few samples. */
public record MemoryUse(JobRecord job) {
    /** Reports do not mention less memory than this. */
    static final Size TRIFLE = Size.mebibytes(1);

    /** A report shows the need in place of the peak only if the need is below this share of the peak. */
    private static final double WELL_BELOW_PEAK = 0.95;

    /** A job that needed less than this share of its limit cannot have lost a process to that limit. */
    private static final double NEAR_LIMIT = 0.75;

    /** The parts of the peak, which add up to it. {@code unseen} came and went between two samples. */
    record Parts(Size program, Size shared, Size kernel, Size cache, Size unseen) {
        @Override
        public String toString() {
            return program + " program, " + shared + " shared, " + cache + " file cache, " + kernel + " kernel"
                    + (unseen.exceeds(TRIFLE) ? ", and " + unseen + " that no sample saw" : "");
        }
    }

    @Nullable
    public Size peak() {
        return job.usage().memory().peak();
    }

    /** A lower bound of what the job needed. */
    @Nullable
    public Size resident() {
        MemorySample fullest = job.usage().memory().mostResident();
        return fullest == null ? null : fullest.resident();
    }

    /** Null without a peak or a sample. */
    @Nullable
    Parts parts() {
        Usage.Memory memory = job.usage().memory();
        MemorySample fullest = memory.mostResident();
        Size peak = memory.peak();
        if (peak == null || fullest == null) {
            return null;
        }
        Size program = Comparators.min(fullest.program(), peak);
        Size shared = Comparators.min(fullest.shared(), peak.minus(program));
        Size rest = peak.minus(program).minus(shared);
        Size kernel = Comparators.min(Objects.requireNonNullElse(memory.kernel(), Size.ZERO), rest);
        Size seen = Comparators.max(
                fullest.cache(),
                Objects.requireNonNullElse(memory.latest(), fullest).cache());
        Size spare = peak.minus(Objects.requireNonNullElse(memory.needed(), peak));
        Size cache = Comparators.min(Comparators.max(seen, spare), rest.minus(kernel));
        return new Parts(program, shared, kernel, cache, rest.minus(kernel).minus(cache));
    }

    /** Whether file cache filled most of the peak, and the job could have done without it. */
    boolean peakIsCache() {
        Parts parts = parts();
        return parts != null
                && parts.cache.exceeds(TRIFLE)
                && parts.cache.times(2).exceeds(Objects.requireNonNull(peak()))
                && !lacked();
    }

    /** The most that the job held besides file cache. Null if a report should show the peak instead. */
    @Nullable
    Size withoutCache() {
        Size peak = peak();
        Size bound = job.usage().memory().needed();
        boolean differs = peak != null
                && bound != null
                && bound.bytes() < WELL_BELOW_PEAK * peak.minus(TRIFLE).bytes();
        return differs && !lacked() ? bound : null;
    }

    /** The figure that heads a report. */
    @Nullable
    Size shown() {
        return withoutCache() == null ? Figure.memory(job).value() : withoutCache();
    }

    /** The best figure for the memory that the job needed. Null if the samples cover only a part of the job. */
    @Nullable
    public Size needed() {
        if (job.has(Warning.Kind.PARTLY_SEEN) || (job.hasLostItsState() && peak() == null)) {
            return null;
        }
        Size bound = job.usage().memory().needed();
        if (bound != null && !lacked()) {
            return bound;
        }
        // A record of 0.2.0 has no bound.
        return peakIsCache() ? resident() : Figure.memory(job).value();
    }

    /**
     * Whether the job may have lost a process to its own limit. The peak alone does not tell: file cache can fill the
     * job's limit while a step's lower limit kills the process.
     */
    boolean cameNearLimit() {
        Size bound = job.usage().memory().needed();
        return peak() != null
                && Slowness.isAtLimit(job)
                && (bound == null
                        || bound.bytes()
                                >= NEAR_LIMIT * job.limits().memory().value().bytes());
    }

    /** Whether the job wanted more memory than it had, and so could not spare its file cache. */
    private boolean lacked() {
        return job.endedAs(Reason.MEMORY_LIMIT) || Slowness.of(job).stream().anyMatch(Slowness::isForLackOfMemory);
    }
}
