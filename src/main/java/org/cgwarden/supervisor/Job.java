package org.cgwarden.supervisor;

import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Mode;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Reason;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.cgwarden.report.OwnerText;
import org.cgwarden.state.JobState;
import org.jspecify.annotations.Nullable;

/** One attempt of one job. Only the event thread touches it. */
final class Job {
    enum Stage {
        /** Its cgroups are being made. */
        STARTING,
        RUNNING,
        /** It has its verdict, and its processes are being removed. */
        ENDING,
        ENDED
    }

    final JobFacts facts;
    final OnOom onOom;
    final Span startedAt;
    final Executor cgroupLane;
    final Executor diskLane;
    final Gauge gauge;
    final Map<RequestId, JobState.Command> commands = new LinkedHashMap<>();
    final Set<Reason> exceeded = new LinkedHashSet<>();
    final CompletableFuture<Void> started = new CompletableFuture<>();

    /** Completes when the job has ended, or has proved stuck. */
    final CompletableFuture<Void> settled = new CompletableFuture<>();

    CompletableFuture<Boolean> verdictSaved = CompletableFuture.completedFuture(true);
    Stage stage = Stage.STARTING;
    JobCgroup cgroup;
    Limits limits;

    /** Only the binder sets it. */
    @Nullable
    CpuSet cpus;

    boolean cpusChosen;

    @Nullable
    Guard guard;

    /** Cgroup writes under way, during which the kernel's view may differ from this one. */
    int changes;

    /** When something last joined it, reported or was seen to run. */
    Span activeAt = Monotonic.now();

    /** When this agent took it over from another. */
    @Nullable
    Span adoptedAt;

    long knownOomKills;
    boolean softLimitSent;

    @Nullable
    Verdict outcome;

    @Nullable
    Integer exitStatus;

    boolean awaitsEpilog = true;
    boolean stuck;
    boolean recorded;

    private final Set<String> warnings = new LinkedHashSet<>();
    private @Nullable Verdict verdict;
    private @Nullable Instant ended;
    private Span wall = Span.ZERO;
    private @Nullable String message;

    Job(JobFacts facts, Limits limits, OnOom onOom, Span startedAt, JobCgroup cgroup, Workers workers) {
        this.facts = facts;
        this.limits = limits;
        this.onOom = onOom;
        this.startedAt = startedAt;
        this.cgroup = cgroup;
        cgroupLane = workers.newCgroupLane();
        diskLane = workers.newDiskLane();
        gauge = new Gauge(this);
    }

    static Job restore(JobState state, JobCgroup cgroup, Workers workers) {
        JobRecord record = state.record();
        Job job = new Job(record.facts(), record.limits(), state.onOom(), state.startedAt(), cgroup, workers);
        job.cpusChosen = state.cpusChosen();
        job.gauge.restore(record.usage(), state.cpuBefore());
        job.knownOomKills = state.knownOomKills();
        job.softLimitSent = state.softLimitSent();
        job.outcome = state.outcome();
        job.exitStatus = record.exitStatus();
        job.awaitsEpilog = state.awaitsEpilog();
        job.recorded = state.recorded();
        job.verdict = record.verdict();
        job.ended = record.ended();
        job.wall = record.wall();
        job.message = record.message();
        job.exceeded.addAll(record.exceeded());
        job.warnings.addAll(record.warnings());
        state.commands().forEach(command -> job.commands.put(command.id(), command));
        job.stage = record.phase() == Phase.ENDED ? Stage.ENDED : job.verdict == null ? Stage.RUNNING : Stage.ENDING;
        job.started.complete(null);
        return job;
    }

    JobState state(String bootId) {
        return new JobState(
                record(),
                bootId,
                startedAt,
                onOom,
                cpusChosen,
                cgroup.foreign(),
                gauge.cpuBefore(),
                knownOomKills,
                softLimitSent,
                outcome,
                List.copyOf(commands.values()),
                awaitsEpilog,
                recorded);
    }

    JobRecord record() {
        Phase phase = stage == Stage.ENDED ? Phase.ENDED : stuck ? Phase.STUCK : Phase.RUNNING;
        return new JobRecord(
                facts,
                cpus,
                isWatched(),
                limits,
                phase,
                verdict,
                exitStatus,
                ended,
                verdict == null ? age() : wall,
                gauge.usage(),
                List.copyOf(exceeded),
                List.copyOf(warnings),
                message);
    }

    /** Gives the job its verdict, as of a moment that may lie in the past. */
    void decide(Verdict why, Span at) {
        stage = Stage.ENDING;
        verdict = why;
        wall = at.minus(startedAt);
        Instant then = Instant.now().minusNanos(Monotonic.since(at).nanos());
        ended = then.isBefore(facts.started()) ? facts.started() : then;
    }

    /** Ends a job of an earlier boot, whose clock is gone, as of when its state was last saved. */
    void decideAfterReboot() {
        if (verdict == null) {
            verdict = Verdict.of(Reason.LOST, "the node restarted");
            ended = facts.started().plusNanos(wall.nanos());
        }
    }

    void explain() {
        message = OwnerText.message(record());
    }

    @Nullable
    Verdict verdict() {
        return verdict;
    }

    /** Returns whether the warning is new. */
    boolean warn(String warning) {
        return warnings.add(warning);
    }

    Span age() {
        return Monotonic.since(startedAt);
    }

    boolean isRunning() {
        return stage == Stage.RUNNING;
    }

    boolean isAudited() {
        return facts.mode() == Mode.AUDIT;
    }

    boolean isWatched() {
        return !cgroup.foreign().directories().isEmpty();
    }

    /** Whether any process is in the job. A command that still runs saves listing them. */
    boolean isPopulated() {
        return commands.values().stream().anyMatch(Job::childRuns)
                || !cgroup.processes().isEmpty();
    }

    /** Whether its commands have all exited, and a launcher is about to say how. */
    boolean awaitsReport() {
        return commands.values().stream().noneMatch(Job::childRuns)
                && commands.values().stream()
                        .anyMatch(command ->
                                command.child() != null && command.launcher().isRunning());
    }

    /** An {@code exec} whose launcher was killed will never report. */
    void forgetDeadLaunchers() {
        commands.values()
                .removeIf(command -> !command.ownsJob() && !command.launcher().isRunning());
    }

    private static boolean childRuns(JobState.Command command) {
        return command.child() != null && command.child().isRunning();
    }

    @Override
    public String toString() {
        return "job " + facts.id();
    }
}
