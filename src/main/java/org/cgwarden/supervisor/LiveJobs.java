package org.cgwarden.supervisor;

import java.util.List;
import java.util.Optional;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;

/** The jobs that this node's agent holds. There are none in a JVM that only reads records. */
public interface LiveJobs {
    LiveJobs NONE = new LiveJobs() {};

    /** Running and stuck jobs with fresh counters, oldest first. */
    default List<JobRecord> running() {
        return List.of();
    }

    /** The current attempt of a job, by its id or its scheduler's: running, or ended and waiting for its epilog. */
    default Optional<JobRecord> find(JobId id) {
        return Optional.empty();
    }

    /** Ended jobs whose records are not in the history yet. */
    default List<JobRecord> unrecorded() {
        return List.of();
    }

    /** The CPUs that jobs may be given. */
    default CpuSet usableCpus() {
        return CpuSet.EMPTY;
    }

    /** The GPUs that jobs may be given. */
    default List<Gpu> gpus() {
        return List.of();
    }
}
