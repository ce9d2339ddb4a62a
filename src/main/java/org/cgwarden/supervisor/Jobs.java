package org.cgwarden.supervisor;

import com.google.common.collect.Lists;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.PinnedProcess;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.JobRequest;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Span;
import org.cgwarden.model.Uid;
import org.cgwarden.model.Verdict;
import org.cgwarden.policy.Grant;
import org.cgwarden.record.History;
import org.cgwarden.state.JobState;
import org.jspecify.annotations.Nullable;

/**
 * The way in for commands. Each method may be called from any thread but the loop's, and waits for its result. Jobs
 * are named by key here, so a command acts on the attempt that it looked up and was allowed to touch.
 */
@Singleton
public final class Jobs {
    private static final int SAMPLED_AT_A_TIME = 16;
    private static final Span FRESH = Span.millis(100);
    private static final int MOST_COMMANDS = 1024;

    private final EventLoop loop;
    private final Guards tools;
    private final JobTable table;
    private final Admission admission;
    private final Placer placer;
    private final Endings endings;
    private final Updater updater;
    private final History history;

    @Inject
    Jobs(
            Guards tools,
            JobTable table,
            Admission admission,
            Placer placer,
            Endings endings,
            Updater updater,
            History history) {
        this.tools = tools;
        this.table = table;
        this.admission = admission;
        this.placer = placer;
        this.endings = endings;
        this.updater = updater;
        this.history = history;
        loop = tools.loop;
    }

    /**
     * A job that the agent holds, as far as needed to decide whether a caller may act on it.
     *
     * @param startedAt on the monotonic clock
     * @param open whether it runs, or waits for its epilog
     */
    public record Held(JobFacts facts, Span startedAt, boolean open) {}

    public Optional<Held> lookUp(JobId id) {
        return ask(() -> started(() -> table.find(id)).thenApply(job -> job.map(Jobs::held)));
    }

    /** Running or ended. */
    public Optional<JobFacts> lookUp(JobKey key) {
        return table.factsOf(key).or(() -> history.byKey(key).map(JobRecord::facts));
    }

    private static Held held(Job job) {
        return new Held(job.facts, job.startedAt, job.isRunning() || job.awaitsEpilog);
    }

    private CompletableFuture<Optional<Job>> started(Supplier<Optional<Job>> finder) {
        Optional<Job> job = finder.get();
        if (job.isPresent() && job.get().stage == Job.Stage.STARTING) {
            return job.get().started.exceptionally(failure -> null).thenComposeAsync(done -> started(finder), loop);
        }
        return CompletableFuture.completedFuture(job);
    }

    /** {@code command} is that of a {@code run}, with which the job will end. */
    public JobRecord start(JobRequest request, Grant grant, JobState.@Nullable Command command) {
        if (command != null) {
            placer.refuseIfInAJob(command.launcher().pid());
        }
        return ask(() -> admission.start(request, grant, command).thenApply(Job::record));
    }

    public SpawnTarget entrances(JobRequest request, JobFacts job) {
        return placer.entrances(request, job);
    }

    /** Moves a process into the job, unless that has ended. Returns the job as it is afterwards. */
    public JobRecord join(JobFacts facts, PinnedProcess process, Uid caller, JobState.@Nullable Command command) {
        Placer.Arrival arrival = placer.examine(facts, process, caller);
        return with(facts.key(), job -> {
            if (job.isRunning() && job.guard != null && !job.isAudited()) {
                job.guard.closeIfSpent();
            }
            if (!job.isRunning()) {
                return whenSettled(job);
            }
            if (command != null) {
                note(job, command);
            }
            CompletableFuture<Void> saved =
                    command == null ? CompletableFuture.completedFuture(null) : tools.journal.saveBeforeAnswer(job);
            return placer.place(job, arrival, command != null)
                    .thenCombine(saved, (placed, written) -> job)
                    .handleAsync(
                            (done, failure) -> {
                                if (failure != null && job.isRunning()) {
                                    throw Failures.causeOf(failure);
                                }
                                return job;
                            },
                            loop)
                    .thenComposeAsync(this::whenSettled, loop);
        });
    }

    private static void note(Job job, JobState.Command command) {
        if (job.commands.size() >= MOST_COMMANDS) {
            job.forgetDeadLaunchers();
        }
        if (job.commands.size() >= MOST_COMMANDS) {
            throw Refusal.ofRequest(job + " already runs " + MOST_COMMANDS + " commands: wait for some to end");
        }
        job.commands.merge(command.id(), command, (known, next) -> known.joinedAs(next.child()));
    }

    /** Empty if the agent knows nothing of the job, or the caller has no say in it. */
    public Optional<LauncherReply> commandEnded(
            JobKey key, RequestId request, CommandExit end, Predicate<JobFacts> allowed) {
        Optional<LauncherReply> outcome = ask(() -> table.find(key)
                .filter(job -> allowed.test(job.facts))
                .map(job -> endings.commandEnded(job, request, end).thenApply(Optional::of))
                .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty())));
        return outcome.or(() ->
                history.byKey(key).filter(job -> allowed.test(job.facts())).map(job -> LauncherReply.of(job, end)));
    }

    /** Whether the job under this id has had its run: it has ended, or its commands have. */
    public boolean hasRun(JobId id) {
        return ask(() -> started(() -> table.find(id))
                .thenApply(found -> found.filter(job -> !job.isRunning()
                                || ((job.outcome != null || !job.commands.isEmpty())
                                        && job.commands.values().stream()
                                                .noneMatch(command ->
                                                        command.launcher().isRunning())))
                        .isPresent()));
    }

    public JobRecord end(JobKey key, SchedulerExit ending) {
        return with(key, job -> {
            endings.jobEnded(job, ending);
            return whenSettled(job);
        });
    }

    /** For {@code kill} and {@code release}. A job that has its verdict keeps it. */
    public JobRecord stop(JobKey key, Verdict verdict) {
        return with(key, job -> stopped(job, verdict));
    }

    /** Returns the jobs that were running. */
    public List<JobRecord> stopAll(Verdict verdict) {
        List<CompletableFuture<JobRecord>> records =
                ask(() -> CompletableFuture.completedFuture(List.copyOf(table.all()).stream()
                        .filter(Job::isRunning)
                        .map(job -> stopped(job, verdict))
                        .toList()));
        return records.stream().map(CompletableFuture::join).toList();
    }

    private CompletableFuture<JobRecord> stopped(Job job, Verdict verdict) {
        if (job.isRunning() && job.guard != null) {
            job.gauge.sample();
            job.guard.inspect();
        }
        tools.terminator.end(job, verdict);
        return whenSettled(job);
    }

    public JobRecord update(JobKey key, LimitValues change, String source) {
        return with(key, job -> {
            if (!job.isRunning()) {
                throw Refusal.ofRequest(job + " has ended, so its limits cannot be changed: see its report");
            }
            return updater.update(job, change, source);
        });
    }

    /** With fresh counters, and after taking in its events, so that a kill under way shows as one. */
    public Optional<JobRecord> find(JobId id) {
        return ask(() -> started(() -> table.find(id)).thenCompose(found -> {
            found.filter(Job::isRunning).ifPresent(job -> {
                job.gauge.sample();
                Objects.requireNonNull(job.guard).inspect();
            });
            return found.map(job -> whenSettled(job).thenApply(Optional::of))
                    .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty()));
        }));
    }

    /** Oldest first. Counters are read for a few jobs at a time, so that no alarm waits long. */
    public List<JobRecord> running() {
        List<Job> all = ask(() -> CompletableFuture.completedFuture(List.copyOf(table.all())));
        List<JobRecord> records = new ArrayList<>();
        for (List<Job> batch : Lists.partition(all, SAMPLED_AT_A_TIME)) {
            records.addAll(ask(() -> CompletableFuture.completedFuture(batch.stream()
                    .filter(job -> job.isRunning() || job.stage == Job.Stage.ENDING)
                    .map(job -> {
                        job.gauge.sampleIfOlderThan(FRESH);
                        return job.record();
                    })
                    .toList())));
        }
        return records;
    }

    public CpuSet usableCpus() {
        return tools.binder.usable();
    }

    /** The usable CPUs that no job holds. */
    public CpuSet freeCpus() {
        return ask(() -> CompletableFuture.completedFuture(tools.binder.free()));
    }

    private CompletableFuture<JobRecord> whenSettled(Job job) {
        return job.isRunning()
                ? CompletableFuture.completedFuture(job.record())
                : job.settled.thenApplyAsync(done -> job.record(), loop);
    }

    /** A job that has left the table since it was looked up has ended, and its record answers for it. */
    private JobRecord with(JobKey key, Function<Job, CompletableFuture<JobRecord>> action) {
        Optional<JobRecord> record = ask(() -> table.find(key)
                .map(job -> action.apply(job).thenApply(Optional::of))
                .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty())));
        return record.or(() -> history.byKey(key))
                .orElseThrow(() -> Refusal.ofNode("the job is no longer known: see the agent's log"));
    }

    private <T> T ask(Supplier<CompletableFuture<T>> question) {
        try {
            return CompletableFuture.completedFuture(question)
                    .thenComposeAsync(Supplier::get, loop)
                    .join();
        } catch (CompletionException failed) {
            throw Failures.causeOf(failed);
        }
    }
}
