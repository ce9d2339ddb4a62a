package org.cgwarden.record;

import java.time.Instant;
import java.util.Arrays;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.cgwarden.model.job.JobId;
import org.cgwarden.report.listing.WasteSummary;

/**
 * The history, the archive or the database, as one {@link Query} reads it. A store shows only what the query's caller
 * may see. If the store hangs or leaves records out, it tells the query. Bookmarks work until the store is closed.
 */
public interface RecordStore extends AutoCloseable {
    /** Visits the chosen records. A store may stop at the newest {@link NodeJoiner#CAPACITY} records and one more. */
    void list(Selection wanted, Consumer<StoredRecord> visitor);

    /** Visits the records of a job or of an array's tasks, with running ones if the store has those. */
    default void find(JobId name, Consumer<StoredRecord> visitor) {
        list(Selection.of(name), visitor);
    }

    /** As {@link #list}, but gives only each record's id and end. */
    default void listIds(Selection wanted, BiConsumer<String, Instant> visitor) {
        list(wanted, job -> visitor.accept(job.fields().id(), job.fields().ended()));
    }

    /** Visits the jobs that run on any node, if the store knows of those. */
    default void listRunning(Consumer<StoredRecord> visitor) {}

    /**
     * Adds the chosen records to the summary, except those that the summary has already. {@code counted} holds the
     * sorted keys of those records, and {@code ids} their job ids.
     */
    default void sumUp(Selection wanted, long[] counted, Set<String> ids, WasteSummary summary) {
        list(wanted, job -> {
            if (Arrays.binarySearch(counted, job.fields().key()) < 0) {
                job.addTo(summary);
            }
        });
    }

    @Override
    default void close() {}
}
