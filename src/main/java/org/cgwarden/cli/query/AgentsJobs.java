package org.cgwarden.cli.query;

import jakarta.inject.Inject;
import java.util.List;
import java.util.Optional;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Gpu;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.supervisor.Jobs;

/** The agent's own jobs, for the commands that show them. */
public final class AgentsJobs implements LiveJobs {
    private final Jobs jobs;

    @Inject
    AgentsJobs(Jobs jobs) {
        this.jobs = jobs;
    }

    @Override
    public List<JobRecord> running() {
        return jobs.running();
    }

    @Override
    public Optional<JobRecord> find(JobId id) {
        return jobs.find(id);
    }

    @Override
    public CpuSet usableCpus() {
        return jobs.usableCpus();
    }

    @Override
    public List<JobRecord> unrecorded() {
        return jobs.unrecorded();
    }

    @Override
    public List<Gpu> gpus() {
        return jobs.gpus();
    }
}
