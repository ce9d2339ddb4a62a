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
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Attempts;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Home;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.lifecycle.LauncherReply;
import org.cgwarden.lifecycle.Task;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.GpuRequest;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.observe.Snapshot.Part;
import org.jspecify.annotations.Nullable;

/**
 * Turns each request into events, and answers it when the job has got far enough. Only the event thread calls it. A job
 * is named by its key, so a command acts on the attempt that it looked up; the answer is empty if that has gone since.
 */
@Singleton
public final class Requests {
    private static final int MOST_LOOKED_AT = 256;
    private static final Span STAND_IN_PAUSE = Span.millis(100);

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
     * @param watched whether its scheduler will put it in cgroups
     * @param command that of a {@code run}, with which the job will end
     * @param wanted whether the caller still waits
     */
    public record Start(
            JobFacts facts,
            Limits limits,
            JobTreatment treatment,
            @Nullable CpuSet chosen,
            Settings.Cores.Source source,
            GpuRequest gpus,
            boolean watched,
            @Nullable Command command,
            BooleanSupplier wanted) {}

    /** Writes to a job's cgroups for a request, on a worker. */
    public interface Write {
        void to(JobCgroup cgroup, Job job);
    }

    /** The latest attempt, once it has started. */
    public CompletableFuture<Optional<Job>> lookUp(JobId id) {
        JobEntry entry = table.find(id).orElse(null);
        if (entry != null && entry.job.state() == Job.State.PREPARING) {
            return entry.when(job -> job.state() != Job.State.PREPARING).thenCompose(started -> lookUp(id));
        }
        return CompletableFuture.completedFuture(
                Optional.ofNullable(entry).map(found -> found.job).filter(job -> job.state() != Job.State.REJECTED));
    }

    /** On a full node, first finds out whether a scheduler has suspended a job, whose CPUs a new one could have. */
    public CompletableFuture<?> makeRoom(int slots, boolean insist) {
        List<JobEntry> scheduled = table.scheduled();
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
        JobEntry old = table.find(facts.id())
                .filter(entry -> entry.job.facts().id().equals(facts.id()))
                .orElse(null);
        if (old == null || old.job.state() == Job.State.REJECTED) {
            return create(start);
        }
        if (old.job.state() != Job.State.PREPARING) {
            if (Attempts.isRepeat(old.job, facts, start.command)) {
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
                start.treatment,
                new JobState.Placement(
                        granted,
                        bound && start.chosen != null,
                        gpus,
                        start.watched
                                ? Home.Watched.expected(platform.now().plus(Home.hooksWait(start.facts)))
                                : new Home.Owned()),
                start.command,
                kernel.bootId(),
                platform.now());
        JobEntry entry = supervisor.add(state.toNewJob());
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
            if (!supervisor.apply(entry, join).isRunning()) {
                return settled(entry);
            }
            // Set the job's CPUs first, or the process would lose its affinity when it is moved.
            return entry.when(job -> !job.agenda().awaits(Task.BIND))
                    .thenCompose(bound -> write(entry, move, Event.Joined::new))
                    .thenCompose(moved -> saved(entry))
                    .thenCompose(saved -> settled(entry));
        });
    }

    /** Changes limits, one update at a time. */
    public CompletableFuture<Optional<JobRecord>> update(
            JobKey key, LimitValues change, Function<Job, Limits> changed) {
        return with(
                key,
                entry -> entry.updates.take(() -> {
                    Limits next = changed.apply(entry.job);
                    if (!supervisor.apply(entry, new Event.Update(change)).isRunning()) {
                        throw Refusal.ofRequest(
                                entry.job + " has ended, so its limits cannot be changed: see its report");
                    }
                    return write(
                                    entry,
                                    (cgroup, job) -> LimitWriter.write(cgroup, job, next, change),
                                    failed -> new Event.Updated(failed ? null : next))
                            .thenCompose(written -> {
                                if (!written.isRunning() || written.grace() != null) {
                                    throw Refusal.ofRequest(written + " ended before its limits could be changed");
                                }
                                return saved(entry).thenApply(saved -> written.record(platform.now()));
                            });
                }));
    }

    /** Has a worker write to the job's cgroups. The caller hears of a failure, unless the job has ended meanwhile. */
    private CompletableFuture<Job> write(JobEntry entry, Write write, Function<Boolean, Event> sequel) {
        CompletableFuture<Job> over = new CompletableFuture<>();
        Job job = entry.job;
        JobCgroup cgroup = entry.reader.cgroup();

        platform.offload(
                Platform.Pool.CGROUPS,
                Executors.callable(() -> write.to(cgroup, job)),
                done -> {
                    supervisor.deliver(entry, sequel.apply(false));
                    over.complete(entry.job);
                },
                failure -> {
                    supervisor.deliver(entry, sequel.apply(true));
                    if (entry.job.isRunning()) {
                        over.completeExceptionally(failure);
                    }
                    over.complete(entry.job);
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
        return with(
                key,
                entry -> (event instanceof Event.Request ? stepsFound(entry) : entry.when(job -> true))
                        .thenCompose(found -> {
                            supervisor.apply(entry, event);
                            return settled(entry);
                        }));
    }

    /** Freezes or thaws a job. If a freeze fails, the job is thawed, so that it is never left half frozen. */
    public CompletableFuture<Optional<JobRecord>> suspend(JobKey key, boolean freeze, BooleanSupplier wanted) {
        return with(
                key,
                entry -> entry.suspensions.take(() -> {
                    if (freeze && !wanted.getAsBoolean()) {
                        throw Refusal.ofNode("the caller has stopped waiting");
                    }
                    entry.freezeFailure = null;
                    supervisor.apply(entry, freeze ? new Event.Suspend() : new Event.Resume());
                    return entry.when(job -> !job.agenda().awaits(Task.FREEZE))
                            .thenCompose(done -> saved(entry))
                            .thenCompose(job -> {
                                if (job.is(Job.Mark.STAND_IN) && job.state() == Job.State.GONE) {
                                    throw Refusal.ofNode("the state of " + job + " has just been read: try again");
                                }
                                if (job.isRunning() && job.agenda().tasks().containsKey(Task.FREEZE)) {
                                    String cause = entry.freezeFailure == null
                                            ? "the kernel does not answer"
                                            : entry.freezeFailure.getMessage();
                                    supervisor.apply(entry, new Event.Resume());
                                    throw Refusal.ofNode(
                                            "cannot " + (freeze ? "freeze " : "thaw ") + job + ": " + cause);
                                }
                                return settled(entry);
                            });
                }));
    }

    /** Reads the job's counters and pending OOM notices first, so that the record shows a kill that is under way. */
    public CompletableFuture<Optional<JobRecord>> look(JobKey key) {
        return with(key, entry -> {
            supervisor.apply(entry, new Event.Look(Part.COUNTERS));
            return explained(entry);
        });
    }

    /**
     * As {@link #look}, for the last hook of that step. The job's figures are saved before its scheduler can remove
     * them.
     */
    public CompletableFuture<Optional<JobRecord>> taskEnded(JobKey key, @Nullable String step, JoinOptions options) {
        JobEntry standIn =
                table.find(key).filter(entry -> entry.job.is(Job.Mark.STAND_IN)).orElse(null);
        Span until = standIn == null ? Span.ZERO : standIn.job.startedAt().plus(Home.HOOKS_WAIT);
        if (standIn != null && until.exceeds(platform.now())) {
            // A stand-in cannot read the figures, so the hook waits until the real job has taken its place.
            CompletableFuture<Boolean> pause = new CompletableFuture<>();
            platform.timer(() -> pause.complete(true)).setIn(STAND_IN_PAUSE);
            return pause.thenCompose(later -> taskEnded(key, step, options));
        }
        return with(key, entry -> {
            Optional.ofNullable(entry.reader.steps()).ifPresent(steps -> steps.ended(step));
            return stepsFound(entry).thenCompose(found -> {
                supervisor.apply(entry, new Event.TaskEnded(options));
                // The step's count of OOM kills must be among what is saved.
                return entry.when(job -> !job.isRunning() || !job.steps().holdsOom(platform.now()))
                        .thenCompose(taken -> saved(entry))
                        .thenCompose(saved -> outlived(entry))
                        .thenCompose(saved -> explained(entry))
                        .thenApply(told -> entry.job.recordForHook(platform.now(), platform.date()));
            });
        });
    }

    /**
     * Makes a task's last hook wait while saves fail. For {@link Home#HOOKS_WAIT} after a save, a new agent trusts that
     * no step has ended unread. So the hook waits until a save works, or until that time is over.
     */
    private CompletableFuture<Job> outlived(JobEntry entry) {
        long revision = entry.job.revision();
        Span until = entry.job.unsavedSince().plus(Home.HOOKS_WAIT);
        if (entry.job.home() instanceof Home.Owned || until.isUnlimited() || !until.exceeds(platform.now())) {
            return entry.when(job -> true);
        }
        platform.timer(entry::answerWaiters).setIn(until.minus(platform.now()));
        return entry.when(job -> job.saved() >= revision || !until.exceeds(platform.now()));
    }

    /** Completes once the job has caught up with all that the kernel has told of its steps. */
    private CompletableFuture<Job> stepsFound(JobEntry entry) {
        if (entry.reader.steps() != null) {
            supervisor.apply(entry, JobEntry.STIRRED);
        }
        return entry.when(job -> !job.agenda().awaits(Task.FIND_STEPS));
    }

    private CompletableFuture<JobRecord> explained(JobEntry entry) {
        return entry.when(job -> !job.awaitsWordOnSuspension()).thenCompose(told -> settled(entry));
    }

    /** As {@link Attempts#hasRun}. */
    boolean hasRun(JobKey key) {
        return table.find(key)
                .map(entry -> Attempts.hasRun(entry.job, supervisor.look(entry, Set.of(Part.COMMANDS))))
                .orElse(true);
    }

    /** With counters that are no older than that. Empty unless the job is running or draining. */
    CompletableFuture<Optional<JobRecord>> sample(JobEntry entry, Span age) {
        if (platform.now().minus(entry.sampledAt).exceeds(age)) {
            entry.sampledAt = platform.now();
            supervisor.apply(entry, new Event.Look(Set.of(Part.STOPPED, Part.CPU, Part.USAGE)));
        }
        return entry.when(job -> !job.awaitsWordOnSuspension())
                .thenApply(job -> job.isLive() && job.state() != Job.State.PREPARING
                        ? Optional.of(job.record(platform.now()))
                        : Optional.empty());
    }

    /** Completes once the job as it is now has been saved, or cannot be. */
    private static CompletableFuture<Job> saved(JobEntry entry) {
        long revision = entry.job.revision();
        return entry.when(job -> job.hasTriedToSave(revision));
    }

    private CompletableFuture<JobRecord> settled(JobEntry entry) {
        return entry.when(Job::isSettled).thenApply(job -> job.record(platform.now()));
    }

    private <T> CompletableFuture<Optional<T>> with(JobKey key, Function<JobEntry, CompletableFuture<T>> request) {
        return table.find(key)
                .filter(entry -> entry.job.state() != Job.State.PREPARING && entry.job.state() != Job.State.REJECTED)
                .map(entry -> request.apply(entry).thenApply(Optional::of))
                .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty()));
    }
}
