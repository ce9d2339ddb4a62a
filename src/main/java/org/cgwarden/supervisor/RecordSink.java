package org.cgwarden.supervisor;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;

/** Where ended jobs go. Every method but the last two may block. */
public interface RecordSink {
    /** Adds the whole record to the history, or nothing. */
    void append(JobRecord record) throws IOException;

    /** The records that the history has of those jobs, in one pass. */
    Map<JobKey, JobRecord> find(Set<JobKey> keys) throws IOException;

    /** Tells the logs. */
    void announce(JobRecord record);

    /**
     * Tells the admin of a job whose processes will not go. The event thread calls it, so the record has no message
     * yet.
     */
    void stuck(JobRecord record);

    /** Likewise, of a job that has been idle for half of its limit. */
    void idle(JobRecord record);
}
