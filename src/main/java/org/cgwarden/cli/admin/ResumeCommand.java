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
        name = "resume",
        description = "Let a suspended job go on.",
        customSynopsis = "cgwarden resume ID",
        footer = "%nThe job gets its CPUs back. If another job uses them, both share them until other CPUs are free.")
public final class ResumeCommand implements Action {
    private final Jobs jobs;

    @Mixin
    private JobArgument job;

    @Mixin
    private JsonOption json;

    @Inject
    ResumeCommand(Jobs jobs) {
        this.jobs = jobs;
    }

    @Override
    public int run(Caller caller) {
        JobRecord after = job.suspend(caller, jobs, false);
        json.print(
                caller,
                after,
                () -> "job " + after.facts().id()
                        + (after.suspended().now()
                                ? " stays suspended by its scheduler: resume it there"
                                : " resumed"));
        return Status.OK;
    }
}
