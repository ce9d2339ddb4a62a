package org.cgwarden.record;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Labels;
import org.cgwarden.model.Reason;
import org.jspecify.annotations.Nullable;

/**
 * Which ended jobs are wanted. Null, false and an empty set choose all. {@code DatabaseCondition} says the same in SQL.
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
        return test(Digest.of(record));
    }

    public boolean test(Digest record) {
        return (since == null || !record.ended().isBefore(since))
                && (until == null || record.ended().isBefore(until))
                && isAbout(record)
                && labels.or(record.labels()).equals(record.labels())
                && (!failed || record.failed())
                && endedAsWanted(record);
    }

    /** Whether one node's record may pass while another of the same job does not. */
    public boolean tellsNodesApart() {
        return node != null || !reasons.isEmpty() || exceeded || failed || since != null || until != null;
    }

    /** That much before {@code since}. */
    Instant sinceLess(Duration margin) {
        return Objects.requireNonNullElse(since, Instant.EPOCH).minus(margin);
    }

    private boolean isAbout(Digest record) {
        return (user == null || user.equals(record.user()))
                && (queue == null || queue.equals(record.queue()))
                && (node == null || Iterables.contains(Splitter.on(',').split(record.node()), node))
                && (job == null
                        || job.text().equals(record.id())
                        || job.text().equals(record.schedulersId())
                        || new JobId(record.id()).array().equals(Optional.of(job)));
    }

    private boolean endedAsWanted(Digest record) {
        if (exceeded) {
            return record.exceeded().stream().anyMatch(reason -> reasons.isEmpty() || reasons.contains(reason));
        }
        return reasons.isEmpty() || (record.reason() != null && reasons.contains(record.reason()));
    }
}
