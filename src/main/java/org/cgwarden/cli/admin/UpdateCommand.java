package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.cli.common.Access;
import org.cgwarden.cli.common.Action;
import org.cgwarden.cli.common.JobArgument;
import org.cgwarden.cli.common.JsonOption;
import org.cgwarden.cli.common.LimitOptions;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.cgwarden.supervisor.Jobs;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

@Command(
        name = "update",
        description = "Change a running job's memory, time or process limits.",
        customSynopsis = "cgwarden update ID [LIMITS]",
        modelTransformer = UpdateCommand.HidingWhatIsFixed.class,
        footer = "%nupdate refuses a limit that the job has already passed. The configured maximum does not apply.")
public final class UpdateCommand implements Action {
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
        if (change.slots() != null
                || change.gpus() != null
                || limits.cpus() != null
                || limits.user() != null
                || limits.queue() != null
                || !limits.labels().equals(Labels.NONE)) {
            throw Refusal.ofRequest(
                    "a job's slots, CPUs, GPUs, user, queue and names cannot change: start a new attempt instead");
        }
        if (limits.warn() != null || limits.traits().interactive()) {
            throw Refusal.ofRequest("--warn and --interactive are given as a job starts: start a new attempt instead");
        }
        if (limits.onOom() != null) {
            throw Refusal.ofRequest(
                    "on-oom is chosen as a job starts or a command joins: give it to start, exec or attach");
        }
        if (change.equals(LimitValues.NONE)) {
            throw Refusal.ofRequest("there is nothing to change: give a limit, such as --memory 2G");
        }
        JobKey key = job.find(caller, jobs).orElseThrow(() -> job.notFound(caller, jobs));
        JobRecord updated = jobs.update(key, change, Source.named("an update by " + accounts.nameOf(caller.uid())));
        json.print(caller, updated, () -> "job " + updated.facts().id() + ": " + changed(change, updated.limits()));
        return Status.OK;
    }

    private static String changed(LimitValues change, Limits now) {
        return Stream.of(
                        part(change.memory(), "memory", now.memory()),
                        part(change.swap(), "swap", now.swap()),
                        part(change.cpuTimeFor(1), "CPU time", now.cpuTime()),
                        part(change.cpuTimeSoft(), "soft CPU time", now.cpuTimeSoft()),
                        part(change.wallTime(), "wall time", now.wallTime()),
                        part(change.idleTime(), "idle time", now.idleTime()),
                        part(change.gpuIdleTime(), "GPU idle time", now.gpuIdleTime()),
                        part(change.pids(), "pids", now.pids()))
                .flatMap(Optional::stream)
                .collect(Collectors.joining(", "));
    }

    private static Optional<String> part(@Nullable Object asked, String name, Limit<?> limit) {
        return Optional.ofNullable(asked).map(any -> name + " is now " + limit.value());
    }

    /** Hides the options that cannot change. The parser still accepts them, so that the refusal can say why. */
    static final class HidingWhatIsFixed implements IModelTransformer {
        @Override
        public CommandSpec transform(CommandSpec command) {
            for (String name : List.of(
                    "--slots",
                    "--cpus",
                    "--gpus",
                    "--user",
                    "--queue",
                    "--on-oom",
                    "--name",
                    "--account",
                    "--qos",
                    "--warn",
                    "--interactive")) {
                OptionSpec option = command.findOption(name);
                command.remove(option).addOption(option.toBuilder().hidden(true).build());
            }
            return command;
        }
    }
}
