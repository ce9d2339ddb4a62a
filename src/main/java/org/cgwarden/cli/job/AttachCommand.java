package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import java.util.Map;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.JsonOption;
import org.cgwarden.cli.common.OnOomOption;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.host.Pid;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.supervisor.Jobs;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "attach",
        description = "Move a running process into a job.",
        customSynopsis = "cgwarden attach --job ID --pid PID",
        footer =
                "%nChildren that the process starts later are in the job too.%nMemory that it already holds is not counted.")
public final class AttachCommand implements Action {
    private final Jobs jobs;
    private final Schedulers schedulers;
    private final JobVariables variables;

    @Mixin
    private JobOptions job;

    @Option(names = "--pid", paramLabel = "PID", required = true, description = "The process to move.")
    private Pid pid;

    @Option(names = "--print-env", description = "Print the job's variables as NAME=value lines.")
    private boolean printsVariables;

    @Mixin
    private OnOomOption onOom;

    @Mixin
    private JsonOption json;

    @Inject
    AttachCommand(Jobs jobs, Schedulers schedulers, JobVariables variables) {
        this.jobs = jobs;
        this.schedulers = schedulers;
        this.variables = variables;
    }

    @Override
    public int run(Caller caller) {
        return job.joining(caller, jobs, schedulers, facts -> {
            Launcher launcher = Launcher.of(caller);
            Pid asker = launcher.pid();
            Pid here = asker == null
                    ? pid
                    : ProcessTable.asSeenBy(asker, pid).orElseThrow(() -> PinnedProcess.missing(pid));
            Map<String, String> brought = variables.brought(caller);
            Jobs.Entered entered;
            try (PinnedProcess process = PinnedProcess.of(here).orElseThrow(() -> PinnedProcess.missing(pid))) {
                // The caller's variables apply to the process only with --print-env: such a caller shares its
                // environment.
                entered = jobs.join(
                        facts,
                        process,
                        launcher,
                        null,
                        JobVariables.options(printsVariables ? brought : Map.of(), onOom.value()));
            }
            if (LauncherRequests.isClosedByKill(entered.job())) {
                caller.err()
                        .println(new Audience(caller)
                                .fit(String.valueOf(entered.job().message())));
                return Status.KILLED;
            }
            if (printsVariables) {
                Map<String, String> all = variables.threads(entered, brought, here);
                all.putAll(variables.fixed(entered, brought));
                all.forEach((name, value) -> caller.out().println(name + "=" + value));
            }
            json.print(caller, entered.job(), () -> "");
            return Status.OK;
        });
    }
}
