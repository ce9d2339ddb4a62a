package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobArgument;
import org.cgwarden.cli.common.JsonOption;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.cgwarden.supervisor.Jobs;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "suspend",
        description = "Freeze a job: its wall time stops, and other jobs may use its CPUs.",
        customSynopsis = "cgwarden suspend ID",
        footer = "%nThis is for schedulers that can call a command to suspend a job. A second call changes nothing.")
public final class SuspendCommand implements Action {
    private final Jobs jobs;

    @Mixin
    private JobArgument job;

    @Mixin
    private JsonOption json;

    @Inject
    SuspendCommand(Jobs jobs) {
        this.jobs = jobs;
    }

    @Override
    public int run(Caller caller) {
        JobRecord after = job.suspend(caller, jobs, true);
        json.print(caller, after, () -> "job " + after.facts().id() + " suspended");
        return Status.OK;
    }
}
