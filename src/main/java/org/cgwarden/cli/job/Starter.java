package org.cgwarden.cli.job;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.cgroup.BatchCgroup;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.cli.common.Access;
import org.cgwarden.cli.common.JobOptions;
import org.cgwarden.cli.common.LimitOptions;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.policy.Grant;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.supervisor.Jobs;
import org.cgwarden.supervisor.NodeName;
import org.cgwarden.supervisor.ProcessMover;
import org.cgwarden.supervisor.Subtree;
import org.jspecify.annotations.Nullable;

/**
 * Starts a job from the command's options and its scheduler's description. {@code start} and {@code run} share this.
 */
final class Starter {
    private final Jobs jobs;
    private final Subtree subtree;
    private final ProcessMover mover;
    private final Accounts accounts;
    private final Schedulers schedulers;
    private final NodeName node;
    private final Provider<Settings> settings;

    @Inject
    Starter(
            Jobs jobs,
            Subtree subtree,
            ProcessMover mover,
            Accounts accounts,
            Schedulers schedulers,
            NodeName node,
            Provider<Settings> settings) {
        this.node = node;
        this.jobs = jobs;
        this.subtree = subtree;
        this.mover = mover;
        this.accounts = accounts;
        this.schedulers = schedulers;
        this.settings = settings;
    }

    record Started(JobRecord job, SpawnTarget spawnTarget) {}

    /** {@code launcher} is given only by {@code run}, whose job needs no id. */
    Started start(Caller caller, JobOptions job, LimitOptions limits, @Nullable ProcessIdentity launcher) {
        Command command =
                launcher == null ? null : new Command(Launcher.of(caller).requestId(), launcher, true, null);
        Access.requireTrusted(caller, "start jobs");
        Optional<Allocation> allocation =
                job.source(caller, schedulers).map(source -> source.adapter().describe(source.variables()));
        GpuPlan gpus = new GpuPlan(settings.get().gpus().source(), allocation);
        JobRequest request = request(caller, job, limits, gpus, command);
        if (command != null && !caller.uid().isRoot() && !request.owner().uid().equals(caller.uid())) {
            throw Refusal.ofRequest("only root may run a command as another user: leave out --user");
        }
        settings.get().gpus().checkOption(request.asked().gpus());
        Grant grant = settings.get().policy().grant(request);
        Optional<Refusal> objection = allocation.map(Allocation::objection);
        if (objection.isPresent() && grant.mode() != Mode.AUDIT) {
            throw objection.get();
        }
        Optional<BatchCgroup> around =
                Optional.ofNullable(launcher).flatMap(process -> mover.batchCgroupOf(process.pid()));
        JobRecord started = jobs.start(
                request,
                grant,
                settings.get().cores(),
                gpus.request(grant.mode(), grant.gpus(), subtree::findLateGpus),
                command,
                around,
                Launcher.of(caller));
        // The owners of audited jobs are not told about limits.
        Stream.concat(
                        allocation.filter(any -> grant.mode() != Mode.AUDIT).stream()
                                .flatMap(given -> given.notices().stream()),
                        grant.notices().stream())
                .forEach(notice -> caller.err().println("cgwarden: job " + request.id() + ": " + notice));

        boolean entersItself = command != null && caller.uid().isRoot() && around.isEmpty();
        return new Started(started, entersItself ? mover.spawnTarget(request, started.facts()) : SpawnTarget.NONE);
    }

    private JobRequest request(
            Caller caller, JobOptions job, LimitOptions limits, GpuPlan gpus, @Nullable Command command) {
        Optional<Allocation> allocation = gpus.allocation();
        LimitValues asked = limits.values();
        return new JobRequest(
                Optional.ofNullable(job.id())
                        .or(() -> allocation.map(Allocation::id))
                        .or(() -> Optional.ofNullable(command).map(Starter::nameFor))
                        .orElseThrow(JobOptions::unnamed),
                Optional.ofNullable(job.attempt())
                        .or(() -> allocation.map(this::attemptOf))
                        .orElse(null),
                Optional.ofNullable(limits.user())
                        .or(() -> allocation.map(Allocation::user))
                        .map(accounts::byName)
                        .orElseGet(() -> accounts.byUid(caller.uid())),
                Optional.ofNullable(limits.queue())
                        .or(() -> allocation.map(Allocation::queue))
                        .orElse(null),
                limits.cpus(),
                asked,
                allocation.map(this::limitsOf).orElse(LimitValues.NONE).withGpus(gpus.scheduled()),
                limits.onOom(),
                limits.warn(),
                new JobRequest.Traits(
                        limits.traits().interactive()
                                || allocation.filter(Allocation::isInteractive).isPresent(),
                        limits.traits().hasGpus()
                                || allocation.filter(Allocation::hasGpus).isPresent()),
                allocation.map(Allocation::origin).orElse(null),
                allocation.map(Allocation::held).orElse(Set.of()),
                limits.labels().or(allocation.map(Allocation::labels).orElse(Labels.NONE)),
                node.text(),
                LocalDate.now(ZoneId.systemDefault()));
    }

    /**
     * A job that runs one thread a core also holds the cores' other threads. It would otherwise get only half its
     * cores.
     */
    private LimitValues limitsOf(Allocation job) {
        LimitValues limits = job.limits();
        Integer slots = limits.slots();
        LimitValues.Memory memory = limits.memory();
        int held = jobs.slotsFor(job.heldCpus());
        if (slots == null || held <= slots) {
            return limits;
        }
        return new LimitValues(
                        held,
                        memory == null ? null : new LimitValues.Memory(memory.total(slots), false),
                        null,
                        null,
                        null,
                        null,
                        null)
                .or(limits);
    }

    /** If the scheduler does not number attempts, a prolog for a job that has already run starts a new attempt. */
    private @Nullable Attempt attemptOf(Allocation job) {
        return job.attempt() == null && jobs.hasRun(job.id())
                ? new Attempt(Instant.now().toString())
                : job.attempt();
    }

    /** A resent request names the same job. */
    private static JobId nameFor(Command command) {
        return new JobId("run-" + command.id().hex().substring(0, 10));
    }
}
