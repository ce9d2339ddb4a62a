package org.cgwarden.record;

import java.util.Optional;
import org.cgwarden.model.JobRecord;

/** Where a record lies, so that it need not be held in memory. */
public interface Bookmark {
    /** Empty if the record can no longer be read. */
    Optional<JobRecord> read();
}
