package org.cgwarden.record.database;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.NodeJoiner;
import org.cgwarden.record.Query;
import org.cgwarden.record.StoredRecord;
import org.cgwarden.report.listing.RunningJob;

/** Joins the rows of {@code cgwarden.running} into jobs as they stream by, holding one id's rows at a time. */
final class RunningRows {
    /** No text inside a record can match these markers, because quotes in a text are escaped. */
    private static final String BEFORE_TIMELINE = ",\"timeline\":[";

    private static final String AFTER_TIMELINE = "],\"waits\":";

    /** The bytes that a decoded record takes, besides the points of its timeline. */
    private static final int BYTES_PER_RECORD = 4000;

    private static final int BYTES_PER_POINT = 200;

    private final Query query;
    private final Consumer<RunningJob> visitor;
    private final List<StoredRecord> held = new ArrayList<>();
    private long reserved;

    RunningRows(Query query, Consumer<RunningJob> visitor) {
        this.query = query;
        this.visitor = visitor;
    }

    /**
     * Skips the timeline, which is most of a record. A table needs the timeline only if the job's CPU time is unknown.
     */
    static Optional<JobRecord> recordForTable(String stored) {
        int start = stored.indexOf(BEFORE_TIMELINE);
        // Search from the end, so that the search does not pass over the timeline.
        int end = stored.lastIndexOf(AFTER_TIMELINE);
        Optional<JobRecord> brief = start < 0 || end < start
                ? Optional.empty()
                : DatabaseText.record(stored.substring(0, start) + stored.substring(end + 1));
        return brief.filter(job -> job.usage().cpu().total() != null).or(() -> DatabaseText.record(stored));
    }

    /** Rows with the same id must follow each other. */
    void add(JobRecord record, StoredRecord.Bookmark bookmark) {
        if (!held.isEmpty()
                && !held.get(0).fields().id().equals(record.facts().id().text())) {
            flush();
        }
        int bytes = BYTES_PER_RECORD
                + BYTES_PER_POINT * record.usage().insight().timeline().points().size();
        query.reserve(bytes);
        reserved += bytes;
        held.add(StoredRecord.of(record, bookmark, 0));
    }

    void flush() {
        // The joiner reserves the memory of the records that it joins.
        query.reserve(-reserved);
        reserved = 0;
        NodeJoiner joiner = new NodeJoiner(query);
        held.forEach(joiner::add);
        held.clear();
        joiner.forEachJob((job, asOf) -> visitor.accept(new RunningJob(job, asOf)));
        joiner.release();
    }
}
