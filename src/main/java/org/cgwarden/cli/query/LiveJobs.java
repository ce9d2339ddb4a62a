package org.cgwarden.cli.query;

import java.util.List;
import java.util.Optional;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Gpu;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;

/** The jobs that this node's agent holds. There are none in a JVM that only reads records. */
public interface LiveJobs {
    /** Running and stuck jobs with fresh counters, oldest first. */
    List<JobRecord> running();

    /** The current attempt of a job, by its id or its scheduler's: running, or ended and waiting for its epilog. */
    Optional<JobRecord> find(JobId id);

    /** Ended jobs whose records are not in the history yet. */
    List<JobRecord> unrecorded();

    /** The CPUs that jobs may be given. */
    CpuSet usableCpus();

    /** The GPUs that jobs may be given. */
    default List<Gpu> gpus() {
        return List.of();
    }
}
