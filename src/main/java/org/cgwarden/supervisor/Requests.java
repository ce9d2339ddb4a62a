package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.lifecycle.LauncherReply;
import org.cgwarden.lifecycle.Snapshot;
import org.cgwarden.lifecycle.Snapshot.Part;
import org.cgwarden.lifecycle.Task;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.GpuRequest;
import org.cgwarden.model.Gpus;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Mode;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * Turns each request into events, and answers it when the job has got far enough. Only the event thread calls it. A job
 * is named by its key, so a command acts on the attempt that it looked up; the answer is empty if that has gone since.
 */
@Singleton
public final class Requests {
    private static final int MOST_LOOKED_AT = 256;

    private final Platform platform;
    private final Kernel kernel;
    private final JobTable table;
    private final CpuLedger cpus;
    private final Supervisor supervisor;

    @Inject
    public Requests(Platform platform, Kernel kernel, JobTable table, CpuLedger cpus, Supervisor supervisor) {
        this.platform = platform;
        this.kernel = kernel;
        this.table = table;
        this.cpus = cpus;
        this.supervisor = supervisor;
    }

    /**
     * A job to be made.
     *
     * @param command that of a {@code run}, with which the job will end
     * @param wanted whether the caller still waits
     */
    public record Start(
            JobFacts facts,
            Limits limits,
            Conduct conduct,
            @Nullable CpuSet chosen,
            Settings.Cores.Source source,
            GpuRequest gpus,
            @Nullable Command command,
            BooleanSupplier wanted) {}

    /** Writes to a job's cgroups for a request, on a worker. */
    public interface Write {
        void to(JobCgroup cgroup, Job job, @Nullable OomWatch watch);
    }

    /** The latest attempt, once it has started. */
    public CompletableFuture<Optional<Job>> lookUp(JobId id) {
        Entry entry = table.find(id).orElse(null);
        if (entry != null && entry.job.state() == Job.State.PREPARING) {
            return entry.when(job -> job.state() != Job.State.PREPARING).thenCompose(started -> lookUp(id));
        }
        return CompletableFuture.completedFuture(
                Optional.ofNullable(entry).map(found -> found.job).filter(job -> job.state() != Job.State.REJECTED));
    }

    /** On a full node, first finds out whether a scheduler has suspended a job, whose CPUs a new one could have. */
    public CompletableFuture<?> makeRoom(int slots, boolean insist) {
        List<Entry> scheduled = table.scheduled();
        if (scheduled.isEmpty() || cpus.hasRoomFor(slots)) {
            return CompletableFuture.completedFuture(true);
        }
        return CompletableFuture.allOf(scheduled.stream()
                .filter(entry ->
                        entry.job.isRunning() && !entry.job.suspension().isOn())
                .limit(MOST_LOOKED_AT)
                .map(entry -> {
                    supervisor.apply(entry, new Event.Crowded(insist));
                    return entry.when(
                            job -> insist ? !job.agenda().awaits(Task.ASK_SCHEDULER) : !job.awaitsWordOnSuspension());
                })
                .toArray(CompletableFuture<?>[]::new));
    }

    /** Answers with the job, which may be one that was there already. */
    public CompletableFuture<JobRecord> start(Start start) {
        JobFacts facts = start.facts;
        if (!start.wanted.getAsBoolean()) {
            throw Refusal.ofNode("the caller has stopped waiting");
        }
        Entry old = table.find(facts.id())
                .filter(entry -> entry.job.facts().id().equals(facts.id()))
                .orElse(null);
        if (old == null || old.job.state() == Job.State.REJECTED) {
            return create(start);
        }
        if (old.job.state() != Job.State.PREPARING) {
            if (start.command != null && old.job.commands().containsKey(start.command.id())) {
                return CompletableFuture.completedFuture(old.job.record(platform.now()));
            }
            boolean sameAttempt = facts.attempt() == null
                    || facts.attempt().equals(old.job.facts().attempt())
                    || old.job.is(Job.Mark.SALVAGED);
            if (old.job.isOpen() && sameAttempt) {
                if (start.command != null || !old.job.facts().uid().equals(facts.uid())) {
                    throw Refusal.ofRequest(
                            old.job + " already exists: choose another id or --attempt, or end it first");
                }
                return CompletableFuture.completedFuture(old.job.record(platform.now()));
            }
            supervisor.apply(old, new Event.Superseded());
        }
        return old.job.isSettled() ? create(start) : old.when(Job::isSettled).thenCompose(settled -> start(start));
    }

    private CompletableFuture<JobRecord> create(Start start) {
        boolean bound = start.facts.mode() != Mode.AUDIT;
        GpuLedger ledger = new GpuLedger(kernel.gpus(), table);
        Gpus gpus = ledger.grant(start.gpus, cpus::free, start.facts.slots());
        CpuSet granted =
                bound ? cpus.place(start.facts.slots(), start.chosen, start.source, ledger.cpusNear(gpus)) : null;
        JobState state = JobState.initial(
                start.facts.startedAt(platform.date()),
                start.limits,
                start.conduct,
                granted,
                bound && start.chosen != null,
                gpus,
                start.command,
                kernel.bootId(),
                platform.now());
        Entry entry = supervisor.add(Job.of(state, CgroupPaths.NONE, false));
        entry.wanted = start.wanted;
        supervisor.apply(entry, new Event.Start());
        return entry.when(Job::isSettled).thenApply(job -> {
            if (entry.rejection != null) {
                throw entry.rejection;
            }
            return job.record(platform.now());
        });
    }

    /** Moves a process into the job, unless that has ended. Answers with the job as it is afterwards. */
    public CompletableFuture<Optional<JobRecord>> join(JobKey key, Event.Join join, Write move) {
        return with(key, entry -> {
            Job admitted = supervisor.apply(entry, join);
            if (!admitted.isRunning()) {
                return settled(entry);
            }
            // A process that is moved before its job's CPUs are would lose its affinity.
            return entry.when(job -> !job.agenda().awaits(Task.BIND))
                    .thenCompose(bound -> write(entry, move, Event.Joined::new))
                    .thenCompose(moved -> entry.when(job -> job.hasTriedToSave(admitted.revision())))
                    .thenCompose(saved -> settled(entry));
        });
    }

    /** Changes limits, one update at a time. */
    public CompletableFuture<Optional<JobRecord>> update(
            JobKey key, LimitValues change, Function<Job, Limits> changed) {
        return with(
                key,
                entry -> entry.when(job -> !job.is(Job.Mark.UPDATING)).thenCompose(free -> {
                    entry.refuseChangesIfAwaitingState();
                    Limits next = changed.apply(entry.job);
                    if (!supervisor.apply(entry, new Event.Update(change)).isRunning()) {
                        throw Refusal.ofRequest(
                                entry.job + " has ended, so its limits cannot be changed: see its report");
                    }
                    return write(
                                    entry,
                                    (cgroup, job, watch) -> LimitWriter.write(cgroup, job, next, change),
                                    failed -> new Event.Updated(failed ? null : next))
                            .thenCompose(written -> {
                                if (!written.isRunning()) {
                                    throw Refusal.ofRequest(written + " ended before its limits could be changed");
                                }
                                return entry.when(job -> job.hasTriedToSave(written.revision()))
                                        .thenApply(saved -> written.record(platform.now()));
                            });
                }));
    }

    /** A failure is the caller's to hear of, unless the job has ended meanwhile. */
    private CompletableFuture<Job> write(Entry entry, Write write, Function<Boolean, Event> sequel) {
        CompletableFuture<Job> over = new CompletableFuture<>();
        Job job = entry.job;
        JobCgroup cgroup = entry.probe.cgroup();
        OomWatch watch = entry.probe.watch();
        platform.offload(
                Platform.Pool.CGROUPS,
                Executors.callable(() -> write.to(cgroup, job, watch)),
                done -> over.complete(supervisor.apply(entry, sequel.apply(false))),
                failure -> {
                    Job after = supervisor.apply(entry, sequel.apply(true));
                    if (after.isRunning()) {
                        over.completeExceptionally(failure);
                    }
                    over.complete(after);
                });
        return over;
    }

    public CompletableFuture<Optional<LauncherReply>> exited(JobKey key, Event.Exited report) {
        return with(key, entry -> {
            Job judged = supervisor.apply(entry, report);
            return entry.when(job -> job.isQuietlyOver() || (job.isSettled() && job.hasTriedToSave(judged.revision())))
                    .thenApply(job -> judged.isRunning()
                            ? LauncherReply.whileRunning(judged, report.exit(), platform.now(), platform.date())
                            : LauncherReply.of(job.record(platform.now()), report.exit()));
        });
    }

    /** For an epilog, {@code kill}, {@code release} or a look. A job that has its verdict keeps it. */
    public CompletableFuture<Optional<JobRecord>> tell(JobKey key, Event event) {
        return with(key, entry -> {
            supervisor.apply(entry, event);
            return settled(entry);
        });
    }

    /** Freezes or thaws a job. One that cannot be frozen stays as it was. */
    public CompletableFuture<Optional<JobRecord>> suspend(JobKey key, boolean freeze, BooleanSupplier wanted) {
        if (freeze && !wanted.getAsBoolean()) {
            throw Refusal.ofNode("the caller has stopped waiting");
        }
        return with(key, entry -> {
            if (freeze) {
                entry.refuseChangesIfAwaitingState();
            }
            supervisor.apply(entry, new Event.Suspend(freeze));
            return entry.when(job -> !job.agenda().awaits(Task.FREEZE))
                    .thenCompose(done -> entry.when(job -> job.hasTriedToSave(done.revision())))
                    .thenCompose(job -> {
                        if (job.isRunning() && job.agenda().tasks().containsKey(Task.FREEZE)) {
                            supervisor.apply(entry, new Event.Suspend(false));
                            throw Refusal.ofNode("cannot " + (freeze ? "freeze " : "thaw ") + job
                                    + ": try again; cgroup v2 needs Linux 5.2 for that");
                        }
                        return settled(entry);
                    });
        });
    }

    /** With fresh counters, and after taking in its events, so that a kill under way shows as one. */
    CompletableFuture<Optional<JobRecord>> look(JobKey key) {
        return with(key, entry -> {
            supervisor.apply(entry, new Event.Look(Part.COUNTERS));
            return entry.when(job -> !job.awaitsWordOnSuspension()).thenCompose(told -> settled(entry));
        });
    }

    /** Whether the job has had its run: it has ended, or its commands have. */
    boolean hasRun(Job job) {
        Snapshot seen = supervisor.look(table.find(job.facts().key()).orElseThrow(), Set.of(Part.COMMANDS));
        return !job.isRunning()
                || ((job.outcome() != null || !job.commands().isEmpty())
                        && job.commands().values().stream().allMatch(command -> seen.isGone(command.launcher())));
    }

    boolean isOver(Entry entry) {
        return !entry.job.isRunning()
                || (entry.job.changes() == 0
                        && supervisor.look(entry, Set.of(Part.MEMBERS)).isEmpty());
    }

    /** With counters that are no older than that. Empty unless the job is running or draining. */
    CompletableFuture<Optional<JobRecord>> sample(Entry entry, Span age) {
        if (platform.now().minus(entry.sampledAt).exceeds(age)) {
            entry.sampledAt = platform.now();
            supervisor.apply(entry, new Event.Look(Set.of(Part.STOPPED, Part.CPU, Part.USAGE)));
        }
        return entry.when(job -> !job.awaitsWordOnSuspension())
                .thenApply(job -> job.isLive() && job.state() != Job.State.PREPARING
                        ? Optional.of(job.record(platform.now()))
                        : Optional.empty());
    }

    private CompletableFuture<JobRecord> settled(Entry entry) {
        return entry.when(Job::isSettled).thenApply(job -> job.record(platform.now()));
    }

    private <T> CompletableFuture<Optional<T>> with(JobKey key, Function<Entry, CompletableFuture<T>> request) {
        return table.find(key)
                .filter(entry -> entry.job.state() != Job.State.PREPARING && entry.job.state() != Job.State.REJECTED)
                .map(entry -> request.apply(entry).thenApply(Optional::of))
                .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty()));
    }
}
