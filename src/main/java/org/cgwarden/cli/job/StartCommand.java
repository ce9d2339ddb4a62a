package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.JsonOption;
import org.cgwarden.cli.common.LimitOptions;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "start",
        description = "Make a job's cgroups and bind its CPUs (the prolog).",
        customSynopsis = "cgwarden start --job ID [LIMITS]",
        footer = "%nA second start changes nothing, but a start with a new --attempt ends the old attempt.")
public final class StartCommand implements Action {
    private final Starter starter;

    @Mixin
    private JobOptions job;

    @Mixin
    private LimitOptions limits;

    @Mixin
    private JsonOption json;

    @Inject
    StartCommand(Starter starter) {
        this.starter = starter;
    }

    @Override
    public int run(Caller caller) {
        return job.reporting(caller, () -> {
            json.print(caller, starter.start(caller, job, limits, null).job(), () -> "");
            return Status.OK;
        });
    }
}
