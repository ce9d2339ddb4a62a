package org.cgwarden.record;

import java.time.Instant;
import java.util.Optional;
import org.cgwarden.model.JobRecord;
import org.jspecify.annotations.Nullable;

/** Where a record lies, so that it need not be held in memory. */
public interface Bookmark {
    /** Empty if the record can no longer be read. */
    Optional<JobRecord> read();

    /** For a job that runs on another node: when that last told of it. */
    default @Nullable Instant asOf() {
        return null;
    }
}
