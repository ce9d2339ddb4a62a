package org.cgwarden.cli.query;

import java.util.List;
import java.util.Optional;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;

/** For a JVM that only reads records. */
public final class NoJobs implements LiveJobs {
    @Override
    public List<JobRecord> running() {
        return List.of();
    }

    @Override
    public Optional<JobRecord> find(JobId id) {
        return Optional.empty();
    }

    @Override
    public List<JobRecord> unrecorded() {
        return List.of();
    }

    @Override
    public CpuSet usableCpus() {
        return CpuSet.EMPTY;
    }
}
