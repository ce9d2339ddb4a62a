package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.cgwarden.config.Settings;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Mode;
import org.cgwarden.supervisor.Jobs;

/** What a job's environment says about its share of the node. */
final class JobVariables {
    private final Jobs jobs;
    private final Provider<Settings> settings;

    @Inject
    JobVariables(Jobs jobs, Provider<Settings> settings) {
        this.jobs = jobs;
        this.settings = settings;
    }

    Map<String, String> fixed(JobRecord job) {
        Map<String, String> variables = new LinkedHashMap<>();
        variables.put("CGWARDEN_JOB", job.facts().id().text());
        variables.put("CGWARDEN_SLOTS", Integer.toString(job.facts().slots()));
        variables.put(
                "CGWARDEN_CPUS",
                Objects.requireNonNullElseGet(job.cpus(), jobs::usableCpus).toString());
        return variables;
    }

    /** Thread counts, for where the owner has set none. A job that is not bound is not held to any. */
    Map<String, String> defaults(JobRecord job) {
        Map<String, String> variables = new LinkedHashMap<>();
        CpuSet cpus = job.cpus();
        if (cpus != null && job.verdict() == null && job.facts().mode() == Mode.ENFORCE) {
            settings.get()
                    .environment()
                    .threadVariables()
                    .forEach(name -> variables.put(name, Integer.toString(cpus.size())));
        }
        return variables;
    }
}
