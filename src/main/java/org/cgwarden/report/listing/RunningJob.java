package org.cgwarden.report.listing;

import com.google.common.collect.Comparators;
import java.time.Instant;
import java.util.List;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.scheduling.Spread;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.report.WholeJob;
import org.jspecify.annotations.Nullable;

/**
 * A job that {@code status} lists.
 *
 * @param asOf when the oldest of its figures reached the database; null for this node's own, fresh figures
 */
public record RunningJob(WholeJob whole, @Nullable Instant asOf) {
    public static RunningJob here(JobRecord job) {
        return new RunningJob(WholeJob.of(List.of(job)), null);
    }

    /** Program and shared memory now. */
    @Nullable
    Size memory() {
        MemorySample now = whole.record().usage().memory().latest();
        return now == null ? null : now.resident();
    }

    int gpus() {
        return whole.nodes().stream()
                .mapToInt(node -> node.usage().gpus().held().size())
                .sum();
    }

    @Nullable
    Span idle() {
        return lacksNodes() ? null : whole.record().idle().job();
    }

    /** For how long all of the job's GPUs have been idle. A node on which the job has no GPU does not count. */
    @Nullable
    Span gpuIdle() {
        Span shortest = null;
        for (JobRecord node : whole.nodes()) {
            Span idle = node.idle().gpus();
            if (idle != null) {
                shortest = shortest == null ? idle : Comparators.min(shortest, idle);
            } else if (!node.usage().gpus().held().isEmpty()) {
                return null;
            }
        }
        return lacksNodes() ? null : shortest;
    }

    /** Such as n1, n1+3, or "n1 (2 of 4)" if only two of the job's four nodes have sent figures. */
    String nodes() {
        int known = whole.nodes().size();
        String first = whole.decisive().facts().node();
        if (lacksNodes()) {
            return first + " (" + known + " of " + allocatedNodes() + ")";
        }
        return known == 1 ? first : first + "+" + (known - 1);
    }

    /** Whether one of the job's nodes has stopped sending figures. */
    boolean isSilent() {
        return whole.nodes().stream().anyMatch(node -> node.wording().state().equals("silent"));
    }

    /** Whether a node has sent nothing. The job may be hard at work there, so it is then not called idle. */
    private boolean lacksNodes() {
        return asOf != null && allocatedNodes() > whole.nodes().size();
    }

    private int allocatedNodes() {
        Spread spread = whole.decisive().facts().spread();
        return spread == null ? 1 : spread.count();
    }
}
