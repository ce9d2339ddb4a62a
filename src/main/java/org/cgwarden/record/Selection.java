package org.cgwarden.record;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Labels;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * Which ended jobs are wanted. Null, false and an empty set choose all. {@link DatabaseCondition} says the same in SQL.
 *
 * @param exceeded whether only audited jobs are wanted, and the reasons are those that enforcement would have given
 */
public record Selection(
        @Nullable String user,
        @Nullable String queue,
        Labels labels,
        @Nullable String node,
        @Nullable JobId job,
        boolean failed,
        Set<Reason> reasons,
        boolean exceeded,
        @Nullable Instant since,
        @Nullable Instant until) {

    public boolean test(JobRecord record) {
        Instant ended =
                Objects.requireNonNullElse(record.ended(), record.facts().started());
        Labels own = record.facts().labels();
        return (since == null || !ended.isBefore(since))
                && (until == null || ended.isBefore(until))
                && isAbout(record.facts())
                && labels.or(own).equals(own)
                && (!failed || record.hasFailed())
                && endedAsWanted(record);
    }

    /** Whether one node's record may pass while another of the same job does not. */
    boolean tellsNodesApart() {
        return node != null || !reasons.isEmpty() || exceeded || failed || since != null || until != null;
    }

    /** That much before {@code since}. */
    Instant sinceLess(Duration margin) {
        return Objects.requireNonNullElse(since, Instant.EPOCH).minus(margin);
    }

    private boolean isAbout(JobFacts facts) {
        Origin origin = facts.origin();
        return (user == null || user.equals(facts.user()))
                && (queue == null || queue.equals(facts.queue()))
                && (node == null || Iterables.contains(Splitter.on(',').split(facts.node()), node))
                && (job == null
                        || job.equals(facts.id())
                        || facts.id().array().equals(Optional.of(job))
                        || (origin != null && origin.nativeId().equals(job)));
    }

    private boolean endedAsWanted(JobRecord record) {
        Verdict verdict = record.verdict();
        if (exceeded) {
            return record.exceeded().stream().anyMatch(reason -> reasons.isEmpty() || reasons.contains(reason));
        }
        return reasons.isEmpty() || (verdict != null && reasons.contains(verdict.reason()));
    }
}
