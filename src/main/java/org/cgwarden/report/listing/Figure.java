package org.cgwarden.report.listing;

import java.util.function.BinaryOperator;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.report.MemoryUse;
import org.jspecify.annotations.Nullable;

/**
 * What a job used, as far as that is known.
 *
 * @param value null if nothing is known
 * @param exact false if the value is only a lower bound
 */
public record Figure<T extends Amount<T>>(@Nullable T value, boolean exact) {
    /** The job's CPU time, or else the most that a sample saw. A sample of zero counts as unknown. */
    public static Figure<Span> cpuTime(JobRecord job) {
        Span total = job.usage().cpu().total();
        if (total != null) {
            return new Figure<>(total, true);
        }
        Span seen = job.usage().insight().timeline().points().stream()
                .map(Timeline.Point::cpu)
                .max(Span::compareTo)
                .orElse(Span.ZERO);
        return new Figure<>(seen.equals(Span.ZERO) ? null : seen, false);
    }

    /** The kernel's peak, or else the most that a sample saw. */
    public static Figure<Size> memory(JobRecord job) {
        MemoryUse memory = new MemoryUse(job);
        return memory.peak() == null
                ? new Figure<>(Size.ZERO.equals(memory.resident()) ? null : memory.resident(), false)
                : new Figure<>(memory.peak(), true);
    }

    /** With an unknown part, the other part is a lower bound of the sum. */
    public Figure<T> plus(Figure<T> other, BinaryOperator<T> sum) {
        return new Figure<>(
                value == null ? other.value : other.value == null ? value : sum.apply(value, other.value),
                exact && other.exact);
    }

    /** For a sentence: "5 s of CPU time", "at least 5 s of CPU time" or "unknown CPU time". */
    public String of(String noun) {
        return value == null ? "unknown " + noun : (exact ? "" : "at least ") + value + " of " + noun;
    }

    /** For a table. */
    @Override
    public String toString() {
        return value == null ? "-" : (exact ? "" : ">=") + value;
    }
}
