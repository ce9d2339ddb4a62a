package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.LimitOptions;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.ProcessIdentity;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.CommandHandle;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "run",
        description = "Run a command as a job of its own: start, exec and end in one.",
        customSynopsis = "cgwarden run [--job ID] [LIMITS] -- COMMAND...",
        footer = "%nThe status is the command's own, or 137 if a limit ended the job.")
public final class RunCommand implements Action {
    private final Starter starter;

    @Mixin
    private JobOptions job;

    @Mixin
    private LimitOptions limits;

    @Inject
    RunCommand(Starter starter) {
        this.starter = starter;
    }

    @Override
    public int run(Caller caller) {
        return job.reporting(caller, () -> {
            Launcher launcher = Launcher.of(caller);
            ProcessIdentity identity = LauncherRequests.launcherOf(launcher);
            JobFacts started = starter.start(caller, job, limits, identity).facts();
            launcher.spawn(
                    new CommandHandle(started.key(), identity, !started.uid().equals(caller.uid()), limits.onOom()));
            return Status.OK;
        });
    }
}
