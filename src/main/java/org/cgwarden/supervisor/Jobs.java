package org.cgwarden.supervisor;

import com.google.common.collect.Lists;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.cgwarden.allocation.WhenFull;
import org.cgwarden.cgroup.BatchCgroup;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Attempts;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.CommandExit;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.lifecycle.LauncherReply;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.linux.process.ProcessCensus;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.GpuRequest;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.policy.Grant;
import org.cgwarden.policy.Policy;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.record.history.History;
import org.cgwarden.scheduler.Schedulers;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The way in for commands. Each method may be called from any thread but the event thread, and waits for its result.
 */
@Singleton
public final class Jobs implements LiveJobs {
    private static final Logger LOG = LoggerFactory.getLogger(Jobs.class);
    private static final int SAMPLED_AT_A_TIME = 16;
    private static final Span FRESH = Span.millis(100);

    private final EventLoop loop;
    private final Requests requests;
    private final JobTable table;
    private final CpuLedger cpus;
    private final ProcessMover mover;
    private final Subtree subtree;
    private final History history;
    private final Schedulers schedulers;
    private final NodeName node;

    @Inject
    Jobs(
            EventLoop loop,
            Requests requests,
            JobTable table,
            CpuLedger cpus,
            ProcessMover mover,
            Subtree subtree,
            History history,
            Schedulers schedulers,
            NodeName node) {
        this.loop = loop;
        this.requests = requests;
        this.table = table;
        this.cpus = cpus;
        this.mover = mover;
        this.subtree = subtree;
        this.history = history;
        this.schedulers = schedulers;
        this.node = node;
    }

    public Optional<Job> lookUp(JobId id) {
        return ask(() -> requests.lookUp(id));
    }

    /** Running or ended. */
    public Optional<JobFacts> lookUp(JobKey key) {
        return table.factsOf(key).or(() -> history.byKey(key).map(JobRecord::facts));
    }

    /** {@code command} is that of a {@code run}, with which the job will end, and {@code around} holds its launcher. */
    public JobRecord start(
            JobRequest request,
            Grant grant,
            Settings.Cores cores,
            GpuRequest gpus,
            @Nullable Command command,
            Optional<BatchCgroup> around,
            Launcher caller) {
        Pid launcher = command == null ? null : command.launcher().pid();
        JobId enclosing = around.map(BatchCgroup::batchJob).orElse(null);
        // The scheduler's cgroup will tell the CPUs. No choice of ours may refuse the job, or take CPUs from another.
        Settings.Cores.Source source =
                request.heldByScheduler().contains(Controller.CPUSET) ? Settings.Cores.Source.NONE : cores.source();
        boolean placed = source != Settings.Cores.Source.NONE && request.cpus() == null && grant.mode() != Mode.AUDIT;
        JobFacts facts = new JobFacts(
                JobKey.random(),
                request.id(),
                request.attempt(),
                node.text(),
                request.owner().name(),
                request.owner().uid(),
                request.queue(),
                request.origin(),
                grant.slots(),
                grant.mode(),
                Instant.EPOCH,
                request.labels());
        if (!gpus.equals(GpuRequest.NONE)) {
            subtree.findLateGpus();
        }
        Limits limits = subtree.asTheKernelHolds(grant.limits(), grant.mode());
        return ask(() -> {
            if (launcher != null) {
                refuseIfInAnother(launcher, enclosing, facts);
            }
            Requests.Start start = new Requests.Start(
                    facts,
                    limits,
                    grant.treatment(),
                    request.cpus(),
                    source,
                    gpus,
                    !request.heldByScheduler().isEmpty(),
                    command,
                    caller::isWaiting);
            return placed
                    ? requests.makeRoom(facts.slots(), cores.whenFull() == WhenFull.REFUSE)
                            .thenCompose(looked -> requests.start(start))
                    : requests.start(start);
        });
    }

    /** The job after a join. {@code inside} is false if the process was left in another batch system's cgroups. */
    public record Entered(JobRecord job, boolean inside) {}

    /** Moves a process into the job, unless that has ended. */
    public Entered join(
            JobFacts job, PinnedProcess process, Launcher caller, @Nullable Command command, JoinOptions options) {
        ProcessMover.Arrival arrival = mover.examine(job, process, caller, command, options);
        Event.Join join = command == null && arrival.inside()
                ? arrival.join().of(ProcessTable.identity(process.pid()).orElse(null))
                : arrival.join();
        JobRecord joined = orRecord(job.key(), () -> {
            refuseIfInAnother(process.pid(), arrival.batchJob(), job);
            return requests.join(job.key(), join, arrival.move());
        });
        for (Warning warning : arrival.join().options().warnings()) {
            caller.err().println("cgwarden: job " + job.id() + ": " + warning);
        }
        return new Entered(joined, arrival.inside());
    }

    /** For the child of a {@code run} that has put itself in the job. It is not moved, wherever it is by now. */
    public void nameChild(JobKey key, Command command) {
        Event.Join join = new Event.Join(command, CgroupPaths.NONE, null, JoinOptions.NONE);
        ask(() -> requests.join(key, join, (cgroup, job) -> {}));
    }

    /** Refuses a process that is in another watched job. Only the scheduler's cgroups show that. */
    private void refuseIfInAnother(Pid pid, @Nullable JobId batchJob, JobFacts wanted) {
        Job other = Optional.ofNullable(batchJob)
                .flatMap(table::findNative)
                .map(entry -> entry.job)
                .orElse(null);
        if (other != null && other.isLive() && !other.facts().id().equals(wanted.id())) {
            throw ProcessMover.inAnotherJob(pid, other.facts().id());
        }
    }

    public LauncherReply exited(JobFacts job, Launcher reporter, CommandExit exit) {
        if (job.origin() == null && reporter.pid() != null) {
            noteLeftovers(job.key(), reporter.pid(), held -> held.endsWith(reporter.requestId()));
        }
        Event.Exited report = new Event.Exited(reporter.requestId(), reporter.pid(), exit, schedulerMayKillAt(job));
        LauncherReply reply = ask(() -> requests.exited(job.key(), report))
                .orElseGet(() -> LauncherReply.of(recordOf(job.key()), exit));
        return new LauncherReply(
                reply.status(), reply.toTell() == null ? null : EffectRunner.withMessage(reply.toTell()));
    }

    /** The job's script has ended. Its {@code hook} and that process's parents are no leftovers. */
    public void scriptEnded(JobKey key, Pid hook) {
        noteLeftovers(key, hook, any -> true);
    }

    /** Notes the processes that a script has left running. If they cannot be read, the report just leaves them out. */
    private void noteLeftovers(JobKey key, Pid caller, Predicate<Job> hasEnded) {
        Optional<JobCgroup> cgroup = get(() -> table.find(key)
                .filter(entry -> entry.job.isRunning() && hasEnded.test(entry.job))
                .map(entry -> entry.reader.cgroup()));
        try {
            cgroup.map(found -> ProcessCensus.leftovers(found.processes(), caller))
                    .filter(left -> left.count() > 0)
                    .ifPresent(left -> ask(() -> requests.tell(key, new Event.LeftRunning(left))));
        } catch (SystemError unread) {
            LOG.debug("the leftovers of a job are unknown", unread);
        }
    }

    /** Whether the job under this id has had its run: it has ended, or its commands have. */
    public boolean hasRun(JobId id) {
        return ask(() -> requests.lookUp(id)
                .thenApply(job ->
                        job.filter(held -> requests.hasRun(held.facts().key())).isPresent()));
    }

    /** For an epilog. If the job may be a later attempt than the epilog's, it may go on running. */
    public JobRecord end(JobFacts job, SchedulerExit exit, Attempts.Match match, Span waitingSince) {
        return orRecord(
                job.key(),
                () -> requests.tell(job.key(), new Event.Epilog(exit, schedulerMayKillAt(job), match, waitingSince)));
    }

    private BiPredicate<Span, Span> schedulerMayKillAt(JobFacts job) {
        Origin origin = job.origin();
        return (used, limit) ->
                origin != null && schedulers.of(origin.scheduler()).mayHaveKilledAt(used, limit, job);
    }

    /** For {@code kill} and {@code release}. A job that has its verdict keeps it. */
    public JobRecord stop(JobKey key, Verdict verdict) {
        return orRecord(key, () -> requests.tell(key, new Event.Stop(verdict)));
    }

    public JobRecord suspend(JobKey key, boolean freeze, Launcher caller) {
        return orRecord(key, () -> requests.suspend(key, freeze, caller::isWaiting));
    }

    /** Passes on what the job's scheduler has said unasked. */
    public JobRecord inform(JobKey key, SchedulerStatus schedulerStatus) {
        return orRecord(key, () -> requests.tell(key, new Event.Answered(schedulerStatus, false)));
    }

    /** Returns the jobs that were running. */
    public List<JobRecord> stopAll(Verdict verdict) {
        return inBatches(entry -> Optional.of(entry.job)
                        .filter(Job::isRunning)
                        // One job's refusal must not keep the others from being stopped.
                        .map(job -> CompletableFuture.completedFuture(
                                        job.facts().key())
                                .thenCompose(key -> requests.tell(key, new Event.Stop(verdict)))))
                .stream()
                .flatMap(stopped -> stopped.join().stream())
                .map(EffectRunner::withMessage)
                .toList();
    }

    public JobRecord update(JobKey key, LimitValues change, Source source) {
        return ask(() -> requests.update(
                        key,
                        change,
                        job -> Policy.update(job.limits(), job.facts().slots(), change, source)
                                .inWholePages(Host.pageSize())))
                .orElseThrow(
                        () -> Refusal.ofRequest("the job has ended, so its limits cannot be changed: see its report"));
    }

    /** Reads the job's counters and pending OOM notices first, so that the record shows a kill that is under way. */
    @Override
    public Optional<JobRecord> find(JobId id) {
        return ask(() -> requests.lookUp(id)
                        .thenCompose(found -> found.map(
                                        job -> requests.look(job.facts().key()))
                                .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty()))))
                .map(EffectRunner::withMessage);
    }

    /** As {@link #find}, for a task's last hook. The job's figures are saved before its scheduler can remove them. */
    public JobRecord taskEnded(JobKey key, @Nullable String step, JoinOptions options) {
        return orRecord(key, () -> requests.taskEnded(key, step, options));
    }

    @Override
    public List<JobRecord> running() {
        return inBatches(entry -> Optional.of(requests.sample(entry, FRESH))).stream()
                .flatMap(sampled -> sampled.join().stream())
                .map(EffectRunner::withMessage)
                .toList();
    }

    @Override
    public List<JobRecord> unrecorded() {
        return inBatches(entry -> Optional.of(entry.job)
                        .filter(job -> job.state() == Job.State.RECORDING)
                        .map(job -> job.record(Span.ZERO)))
                .stream()
                .map(EffectRunner::withMessage)
                .toList();
    }

    @Override
    public List<Gpu> gpus() {
        return subtree.gpus();
    }

    @Override
    public CpuSet usableCpus() {
        return subtree.machine().allocator().usable();
    }

    /** How many slots that many CPUs fill, up to all that jobs may be given. */
    public int slotsFor(int cpus) {
        return subtree.machine().allocator().slotsFor(cpus);
    }

    /** The usable CPUs that no job holds. */
    public CpuSet freeCpus() {
        return get(cpus::free);
    }

    /** Visits all jobs, a few at a time, so that no limit waits long for the event thread. */
    private <T> List<T> inBatches(Function<JobEntry, Optional<T>> visit) {
        List<T> all = new ArrayList<>();
        for (List<JobEntry> batch : Lists.partition(get(table::all), SAMPLED_AT_A_TIME)) {
            all.addAll(get(() ->
                    batch.stream().flatMap(entry -> visit.apply(entry).stream()).toList()));
        }
        return all;
    }

    /** A job that has left the table since it was looked up has ended, and its record answers for it. */
    private JobRecord orRecord(JobKey key, Supplier<CompletableFuture<Optional<JobRecord>>> request) {
        return ask(request).map(EffectRunner::withMessage).orElseGet(() -> recordOf(key));
    }

    private JobRecord recordOf(JobKey key) {
        return history.byKey(key).orElseThrow(() -> Refusal.ofNode("the job is no longer known: see the agent's log"));
    }

    private <T> T get(Supplier<T> question) {
        return CompletableFuture.supplyAsync(question, loop).join();
    }

    private <T> T ask(Supplier<CompletableFuture<T>> request) {
        return CompletableFuture.completedFuture(request)
                .thenComposeAsync(Supplier::get, loop)
                .join();
    }
}
