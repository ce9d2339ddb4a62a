package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.JsonOption;
import org.cgwarden.linux.PinnedProcess;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Pid;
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
        footer = "%nIts later children follow it. Memory that it already holds is not counted.")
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
            JobRecord joined;
            try (PinnedProcess process = PinnedProcess.of(pid).orElseThrow(() -> PinnedProcess.missing(pid))) {
                joined = jobs.join(facts, process, Launcher.of(caller), null);
            }
            if (LauncherRequests.isClosedByKill(joined)) {
                caller.err().println(joined.message());
                return Status.KILLED;
            }
            if (printsVariables) {
                Map<String, String> all = new LinkedHashMap<>(variables.defaults(joined));
                all.keySet()
                        .removeAll(caller.environment(List.copyOf(all.keySet())).keySet());
                all.putAll(variables.fixed(joined));
                all.forEach((name, value) -> caller.out().println(name + "=" + value));
            }
            json.print(caller, joined, () -> "");
            return Status.OK;
        });
    }
}
