package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.LimitOptions;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.CommandHandle;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.protocol.Status;
import org.cgwarden.supervisor.Jobs;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "run",
        description = "Run a command as a job of its own: start, exec and end in one.",
        customSynopsis = "cgwarden run [--job ID] [LIMITS] -- COMMAND...",
        footer = "%nThe status is the command's own, or 137 if a limit ended the job.")
public final class RunCommand implements Action {
    /** Under a shorter limit, the agent must know the command's process from its start. */
    private static final Span LONG_ENOUGH = Span.seconds(1);

    private final Starter starter;
    private final JobVariables variables;

    @Mixin
    private JobOptions job;

    @Mixin
    private LimitOptions limits;

    @Inject
    RunCommand(Starter starter, JobVariables variables) {
        this.variables = variables;
        this.starter = starter;
    }

    @Override
    public int run(Caller caller) {
        return job.reporting(caller, () -> {
            Launcher launcher = Launcher.of(caller);
            ProcessIdentity identity = LauncherRequests.launcherOf(launcher);
            Optional<Supplier<Map<String, String>>> brought = launcher.canSkipJoin() && !job.hasSource()
                    ? Optional.of(launcher.environmentLater(variables.withASay()))
                    : Optional.empty();
            Starter.Started started = starter.start(caller, job, limits, identity);
            JobFacts facts = started.job().facts();
            boolean asOwner = !facts.uid().equals(caller.uid());
            Path gate = started.spawnTarget().gate();
            launcher.offer(started.spawnTarget());
            if (gate != null
                    && !asOwner
                    && needsNoJoin(started.job())
                    && brought.map(Supplier::get).filter(Map::isEmpty).isPresent()) {
                variables.give(launcher, new Jobs.Entered(started.job(), true), Map.of(), identity.pid());
                launcher.waiveJoin(gate);
            }
            launcher.spawn(new CommandHandle(facts.key(), identity, asOwner, limits.onOom()));
            return Status.OK;
        });
    }

    /** Whether the command can skip its join, because a join without variables would decide nothing new. */
    private static boolean needsNoJoin(JobRecord started) {
        Limits granted = started.limits();
        return started.verdict() == null
                && started.cpus() != null
                && started.facts().mode() == Mode.ENFORCE
                && !LONG_ENOUGH
                        .times(started.cpus().size())
                        .exceeds(granted.cpuTime().value())
                && !LONG_ENOUGH.exceeds(granted.wallTime().value());
    }
}
