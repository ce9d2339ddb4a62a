package org.cgwarden.record;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Reason;
import org.jspecify.annotations.Nullable;

/**
 * Which ended jobs are wanted. Null, false and an empty collection choose all. {@code DatabaseCondition} says the same
 * in SQL.
 *
 * @param attributes the name may have {@link Wildcards}
 * @param job a job's id, an array's, or a scheduler's id for a job
 * @param ids only jobs that have one of these as their own id
 * @param exceeded whether only audited jobs are wanted, and the reasons are those that enforcement would have given
 */
public record Selection(
        Map<Attribute, String> attributes,
        @Nullable JobId job,
        Set<String> ids,
        boolean failed,
        Set<Reason> reasons,
        boolean exceeded,
        @Nullable Instant since,
        @Nullable Instant until) {
    /** How much earlier than the rest a job's first node may have ended, and still be joined under --since. */
    private static final Duration NODES_APART = Duration.ofDays(7);

    /** With no job, it chooses everything. */
    public static Selection of(@Nullable JobId job) {
        return new Selection(Map.of(), job, Set.of(), false, Set.of(), false, null, null);
    }

    /** Chooses every node's record of the jobs with those ids. This selection must have chosen the ids. */
    Selection allNodesOf(Set<String> chosen) {
        Instant from = since == null ? null : since.minus(NODES_APART);
        return new Selection(Map.of(), job, chosen, false, Set.of(), false, from, null);
    }

    /** Whether one node's record may pass while another of the same job does not. */
    boolean tellsNodesApart() {
        boolean byOutcome = failed || exceeded || !reasons.isEmpty();
        return byOutcome || attributes.containsKey(Attribute.NODE) || since != null || until != null;
    }

    public boolean test(SearchFields record) {
        return (since == null || !record.ended().isBefore(since))
                && (until == null || record.ended().isBefore(until))
                && hasId(record)
                && hasAttributes(record)
                && (!failed || record.failed())
                && endedAsWanted(record);
    }

    private boolean hasId(SearchFields record) {
        return (ids.isEmpty() || ids.contains(record.id()))
                && (job == null
                        || job.text().equals(record.id())
                        || job.text().equals(record.schedulersId())
                        || new JobId(record.id()).array().equals(Optional.of(job)));
    }

    private boolean hasAttributes(SearchFields record) {
        return attributes.entrySet().stream().allMatch(wanted -> {
            String found = record.get(wanted.getKey());
            if (wanted.getKey() == Attribute.NAME && found != null) {
                return Wildcards.match(wanted.getValue(), found);
            }
            // The sum of a job's nodes names them all.
            return (wanted.getKey() == Attribute.NODE && found != null)
                    ? Iterables.contains(Splitter.on(',').split(found), wanted.getValue())
                    : wanted.getValue().equals(found);
        });
    }

    private boolean endedAsWanted(SearchFields record) {
        if (exceeded) {
            return record.exceeded().stream().anyMatch(reason -> reasons.isEmpty() || reasons.contains(reason));
        }
        return reasons.isEmpty() || (record.reason() != null && reasons.contains(record.reason()));
    }
}
