package org.cgwarden.record;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.report.listing.Grouping;
import org.cgwarden.report.listing.JobCounter;
import org.cgwarden.report.listing.Sums;
import org.cgwarden.report.listing.WasteSummary;
import org.jspecify.annotations.Nullable;

/**
 * A record that a store has found: either decoded already, or known from the history's index, with its sums.
 *
 * @param order higher for a record that its node wrote later, whatever the date was. Zero if the store cannot tell
 */
public record StoredRecord(
        SearchFields fields,
        Bookmark bookmark,
        long order,
        @Nullable JobRecord decoded,
        @Nullable Sums sums) {
    /** The lowest order of a record in this node's history. Records that only a shared store still has are older. */
    public static final long IN_HISTORY = 1L << 62;

    /** Where a record lies, so that it need not be held in memory. */
    public interface Bookmark {
        /** Empty if the record can no longer be read. */
        Optional<JobRecord> read();

        /** For a job that runs on another node: when that node last sent its figures. */
        default @Nullable Instant asOf() {
            return null;
        }
    }

    public static StoredRecord of(JobRecord record, Bookmark bookmark, long order) {
        return new StoredRecord(SearchFields.of(record), bookmark, order, record, null);
    }

    /** Wraps a job that this node's agent still holds. Such a job is newer than every stored record. */
    public static StoredRecord held(JobRecord record) {
        return of(record, () -> Optional.of(record), Long.MAX_VALUE);
    }

    /** For a summary, which takes a running job to end at the time of its figures. */
    public static StoredRecord running(JobRecord record, Instant asOf) {
        return new StoredRecord(SearchFields.of(record, asOf), () -> Optional.of(record), 0, record, null);
    }

    public Optional<JobRecord> record() {
        return decoded == null ? bookmark.read() : Optional.of(decoded);
    }

    void addTo(WasteSummary summary) {
        List<@Nullable String> names = new ArrayList<>(summary.by().size());
        for (Grouping by : summary.by()) {
            names.add(by.isPeriod() ? by.periodOf(fields.ended()) : fields.get(Attribute.groupedBy(by)));
        }
        Sums own = sums == null ? summary.sumsOf(Objects.requireNonNull(decoded)) : sums;
        summary.add(names, fields.uid(), own);
        summary.noteNode(
                names,
                fields.uid(),
                new JobCounter.Part(
                        JobCounter.name(fields.id(), fields.uid(), fields.attempt()),
                        String.valueOf(fields.get(Attribute.NODE)),
                        fields.started().toEpochMilli(),
                        fields.ended().toEpochMilli(),
                        own.get(Sums.Column.KILLED) > 0));
    }
}
