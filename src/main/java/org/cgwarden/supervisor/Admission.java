package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.JobRequest;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Mode;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;
import org.cgwarden.model.Verdict;
import org.cgwarden.policy.Grant;
import org.cgwarden.state.JobState;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The start of a job. It either gets all its limits, or leaves nothing behind. */
@Singleton
final class Admission {
    private static final Logger LOG = LoggerFactory.getLogger(Admission.class);

    private final Guards tools;
    private final JobTable table;
    private final CgroupBackend backend;
    private final Subtree subtree;
    private final Abandonment abandonment;
    private final String node;

    @Inject
    Admission(
            Guards tools,
            JobTable table,
            CgroupBackend backend,
            Subtree subtree,
            Abandonment abandonment,
            NodeName node) {
        this.tools = tools;
        this.table = table;
        this.backend = backend;
        this.subtree = subtree;
        this.abandonment = abandonment;
        this.node = node.text();
    }

    /** {@code command} is that of a {@code run}. Completes with the job, which may be one that was there already. */
    CompletableFuture<Job> start(JobRequest request, Grant grant, JobState.@Nullable Command command) {
        Job old = table.find(request.id())
                .filter(job -> job.facts.id().equals(request.id()))
                .orElse(null);
        if (old == null) {
            return create(request, grant, command);
        }
        if (old.stage == Job.Stage.STARTING) {
            return old.started
                    .exceptionally(failure -> null)
                    .thenComposeAsync(done -> start(request, grant, command), tools.loop);
        }
        if (command != null && old.commands.containsKey(command.id())) {
            return CompletableFuture.completedFuture(old);
        }
        boolean held = old.isRunning() || old.awaitsEpilog;
        if (held && (request.attempt() == null || request.attempt().equals(old.facts.attempt()))) {
            if (command != null || !old.facts.uid().equals(request.owner().uid())) {
                throw Refusal.ofRequest(old + " already exists: choose another id or --attempt, or end it first");
            }
            return CompletableFuture.completedFuture(old);
        }
        tools.terminator.dismiss(old);
        if (old.settled.isDone()) {
            return create(request, grant, command);
        }
        if (old.guard != null) {
            old.guard.memory.check();
        }
        tools.terminator.end(old, Verdict.of(Reason.ABANDONED, "a new attempt took its place"));
        return old.settled.thenComposeAsync(done -> start(request, grant, command), tools.loop);
    }

    private CompletableFuture<Job> create(JobRequest request, Grant grant, JobState.@Nullable Command command) {
        JobFacts facts = new JobFacts(
                JobKey.random(),
                request.id(),
                request.attempt(),
                node,
                request.owner().name(),
                request.owner().uid(),
                request.queue(),
                request.origin(),
                grant.slots(),
                grant.mode(),
                Instant.now());
        JobCgroup cgroup = backend.cgroupOf(new CgroupName(facts.id(), facts.key()), CgroupPaths.NONE);
        Job job = new Job(facts, inWholePages(grant.limits()), grant.onOom(), Monotonic.now(), cgroup, tools.workers);
        if (!job.isAudited()) {
            tools.binder.assign(job, tools.binder.place(grant.slots(), request.cpus()));
            job.cpusChosen = request.cpus() != null;
        }
        if (command != null) {
            job.commands.put(command.id(), command);
            job.awaitsEpilog = false;
        }
        table.add(job);
        Guard guard = tools.newGuard(job);
        CpuSet nodes = job.cpus == null ? CpuSet.EMPTY : tools.binder.memoryNodesFor(job.cpus);
        JobState state = job.state(tools.journal.bootId());
        return CompletableFuture.supplyAsync(() -> build(state, cgroup, nodes, guard), job.cgroupLane)
                .handleAsync(
                        (watch, failure) -> failure == null ? admit(job, guard, watch) : reject(job, failure),
                        tools.loop);
    }

    /** The kernel rounds a limit down, and the record shows what is in force. */
    static Limits inWholePages(Limits limits) {
        Limit<Size> memory = limits.memory();
        long bytes = memory.value().bytes();
        Size whole = memory.isSet() ? new Size(bytes - bytes % Host.pageSize().bytes()) : memory.value();
        return limits.withMemory(new Limit<>(whole, memory.source(), memory.capped()), limits.memoryPerSlot());
    }

    /** The state comes last: cgroups without one are swept by the next agent, since nobody was told of them. */
    private OomWatch build(JobState state, JobCgroup cgroup, CpuSet nodes, Guard guard) {
        OomWatch watch = null;
        try {
            JobRecord job = state.record();
            boolean audited = job.facts().mode() == Mode.AUDIT;
            makeCgroups(cgroup, audited ? OnOom.PROCESS : state.onOom());
            if (job.cpus() != null) {
                cgroup.bind(job.cpus(), nodes);
            }
            cgroup.weigh(job.facts().slots());
            if (!audited && job.limits().memory().isSet()) {
                cgroup.limitMemory(
                        job.limits().memory().value(), job.limits().swap().value());
            }
            if (!audited && job.limits().pids().isSet()) {
                cgroup.limitPids(job.limits().pids().value());
            }
            watch = guard.memory.subscribe(cgroup);
            if (!tools.journal.write(state)) {
                throw Refusal.ofNode("cannot save the job's state: free some space in agent.state-dir");
            }
            return watch;
        } catch (RuntimeException failed) {
            if (watch != null) {
                watch.close();
            }
            cgroup.remove();
            throw failed;
        }
    }

    private void makeCgroups(JobCgroup cgroup, OnOom onOom) {
        try {
            cgroup.create(onOom);
        } catch (SystemError failed) {
            if (!failed.isGone()) {
                throw failed;
            }
            subtree.open();
            cgroup.create(onOom);
        }
    }

    private Job admit(Job job, Guard guard, OomWatch watch) {
        job.stage = Job.Stage.RUNNING;
        guard.memory.listenTo(watch, false);
        if (job.limits.memory().isSet() && !job.isAudited() && !backend.limitsSwap() && Host.hasSwap()) {
            job.limits =
                    job.limits.withSwap(new Limit<>(Size.UNLIMITED, "this kernel, which cannot limit swap", false));
            tools.journal.saveSoon(job);
        }
        LOG.info(
                "{} of {} starts on CPUs {} with memory {}, CPU time {}",
                job,
                Text.printable(job.facts.user()),
                tools.binder.reach(job),
                job.limits.memory().value(),
                job.limits.cpuTime().value());
        guard.start();
        abandonment.watch(job);
        // A job cannot move while it starts, and CPUs may have come free meanwhile.
        tools.binder.useFreeCpus();
        job.started.complete(null);
        return job;
    }

    private Job reject(Job job, Throwable failure) {
        table.remove(job);
        tools.binder.release(job);
        RuntimeException cause = Failures.causeOf(failure);
        LOG.warn("{} cannot start: {}", job, cause.getMessage());
        job.started.completeExceptionally(cause);
        throw cause;
    }
}
