package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.OnOomOption;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.CommandHandle;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.supervisor.Jobs;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "exec",
        description = "Run a command inside a started job, as the caller (the job starter).",
        customSynopsis = "cgwarden exec --job ID -- COMMAND...",
        footer = "%nThe status is the command's own, or 137 if a limit ended the job.")
public final class ExecCommand implements Action {
    private final Jobs jobs;
    private final Schedulers schedulers;

    @Mixin
    private JobOptions job;

    @Mixin
    private OnOomOption onOom;

    @Inject
    ExecCommand(Jobs jobs, Schedulers schedulers) {
        this.jobs = jobs;
        this.schedulers = schedulers;
    }

    @Override
    public int run(Caller caller) {
        Launcher launcher = Launcher.of(caller);
        ProcessIdentity identity = LauncherRequests.launcherOf(launcher);
        return job.joining(caller, jobs, schedulers, facts -> {
            launcher.spawn(new CommandHandle(facts.key(), identity, false, onOom.value()));
            return Status.OK;
        });
    }
}
