package org.cgwarden.cli;

import jakarta.inject.Inject;
import org.cgwarden.job.Jobs;
import org.cgwarden.linux.Accounts;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Refusal;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "update",
        description = "Change a running job's memory, time or process limits.",
        customSynopsis = "cgwarden update ID [LIMITS]",
        footer = "%nA limit that would kill the job is refused. Its slots, CPUs, user and queue cannot change.")
final class UpdateCommand implements Action {
    private final Jobs jobs;
    private final Accounts accounts;

    @Mixin
    private JobArgument job;

    @Mixin
    private LimitOptions limits;

    @Mixin
    private JsonOption json;

    @Inject
    UpdateCommand(Jobs jobs, Accounts accounts) {
        this.jobs = jobs;
        this.accounts = accounts;
    }

    @Override
    public int run(Caller caller) {
        Access.requireTrusted(caller, "update jobs");
        LimitValues change = limits.values();
        if (change.slots() != null || limits.cpus() != null || limits.user() != null || limits.queue() != null) {
            throw Refusal.ofRequest("a job's slots, CPUs, user and queue cannot change: start a new attempt instead");
        }
        if (change.equals(LimitValues.NONE)) {
            throw Refusal.ofRequest("there is nothing to change: give a limit, such as --memory 2G");
        }
        JobKey key = job.find(caller, jobs).orElseThrow(() -> Access.noSuchJob(job.id()));
        JobRecord updated = jobs.update(key, change, "an update by " + accounts.nameOf(caller.uid()));
        Limits now = updated.limits();
        json.print(
                caller,
                updated,
                () -> "job " + updated.facts().id() + ": memory " + now.memory().value() + ", CPU time "
                        + now.cpuTime().value() + ", wall time "
                        + now.wallTime().value());
        return Status.OK;
    }
}
