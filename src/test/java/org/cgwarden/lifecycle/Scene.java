package org.cgwarden.lifecycle;

import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.IdleThresholds;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.slf4j.helpers.MessageFormatter;

/** One running job of one slot, and what a look at it would show. A test changes the view, and sends events. */
final class Scene {
    static final Span START = Span.seconds(1000);
    static final ProcessIdentity LAUNCHER = new ProcessIdentity(new Pid(100), 1);
    static final ProcessIdentity CHILD = new ProcessIdentity(new Pid(101), 2);
    static final RequestId REQUEST = new RequestId("0".repeat(16));
    static final Origin SLURM = new Origin(Scheduler.SLURM, new JobId("7"), true, null, null, Map.of());
    static final CounterSample NO_MEMORY_USED =
            new CounterSample(MemorySample.EMPTY, null, null, null, null, WaitCounters.UNKNOWN);

    final Map<ProcessIdentity, Boolean> running = new HashMap<>(Map.of(LAUNCHER, true, CHILD, true));
    final List<Task> begun = new ArrayList<>();
    final List<Effect> effects = new ArrayList<>();
    Job job;
    Span now = START;
    Snapshot.Node node =
            new Snapshot.Node(CpuSet.of(0, 1), CpuSet.of(0, 1), Span.seconds(3600), 1, true, IdleThresholds.BUILT_IN);

    @Nullable
    Boolean populated = true;

    @Nullable
    Boolean stopped = false;

    @Nullable
    Boolean frozen;

    @Nullable
    Span cpu = Span.ZERO;

    @Nullable
    OomEvidence oom = new OomEvidence(null, null, null, 0L, false, false);

    @Nullable
    Boolean unkillable = false;

    Snapshot.SchedulersCgroups schedulers = Snapshot.SchedulersCgroups.NONE;

    Snapshot.@Nullable Steps steps;

    @Nullable
    CounterSample sample;

    @Nullable
    KernelLimits inForce;

    Set<Snapshot.Part> parts = Snapshot.Part.ALL;

    @Nullable
    Boolean exists = true;

    @Nullable
    String failure;

    /** The job of a {@code run}, with 64 MiB, 5 s of CPU time and 10 s of wall time. */
    Scene(Mode mode, OnOom onOom) {
        this(mode, onOom, null);
    }

    Scene(Mode mode, OnOom onOom, @Nullable Origin origin) {
        this(mode, onOom, origin, Stage.JOINED);
    }

    enum Stage {
        CREATED,
        STARTED,
        JOINED
    }

    Scene(Mode mode, OnOom onOom, @Nullable Origin origin, Stage reached) {
        JobFacts facts = new JobFacts(
                new JobKey("1".repeat(16)),
                new JobId("7"),
                null,
                "n1",
                "ada",
                new Uid(1000),
                null,
                origin,
                1,
                mode,
                Instant.EPOCH,
                Labels.NONE);
        Limits none = Limits.none(Source.REQUEST);
        Limits limits = SampleLimits.withCpuTime(
                        none.withMemory(new Limit<>(Size.mebibytes(64), Source.REQUEST, false)),
                        new Limit<>(Span.seconds(5), Source.REQUEST, false),
                        none.cpuTimeSoft())
                .withWallTime(new Limit<>(Span.seconds(10), Source.REQUEST, false), false);
        Command command = new Command(REQUEST, LAUNCHER, true, null);
        JobState.Placement place = new JobState.Placement(CpuSet.of(0), false, Gpus.NONE, new Home.Owned());
        job = JobState.initial(
                        facts, limits, new JobTreatment(onOom, false, Summary.ALWAYS), place, command, "boot", START)
                .toNewJob();
        send(new Event.Start());
        finish(Task.CREATE);
        if (reached == Stage.CREATED) {
            return;
        }
        finish(Task.SAVE);
        if (reached == Stage.JOINED) {
            join();
        }
        begun.clear();
    }

    /** The job of a {@code run} that has those limits and no others. */
    static Scene running(Limits limits, Mode mode, JobTreatment treatment, @Nullable Origin origin, Gpus gpus) {
        Scene scene = new Scene(mode, treatment.onOom(), origin, Stage.CREATED);
        JobState.Placement place = new JobState.Placement(CpuSet.of(0), false, gpus, new Home.Owned());
        scene.job = JobState.initial(
                        scene.job.facts(),
                        limits,
                        treatment,
                        place,
                        new Command(REQUEST, LAUNCHER, true, null),
                        "boot",
                        START)
                .toNewJob();
        scene.send(new Event.Start());
        scene.finish(Task.CREATE);
        scene.finish(Task.SAVE);
        scene.join();
        scene.begun.clear();
        return scene;
    }

    /** An empty job that a prolog has started. Its wall limit is its scheduler's, if it has one. */
    static Scene prologued(@Nullable Origin origin, Home home) {
        return prologued(origin, home, Mode.ENFORCE, new JobTreatment(OnOom.JOB, false, Summary.ALWAYS), null);
    }

    static Scene prologued(
            @Nullable Origin origin, Home home, Mode mode, JobTreatment treatment, Snapshot.@Nullable Steps steps) {
        Scene scene = new Scene(mode, treatment.onOom(), origin, Stage.CREATED);
        scene.steps = steps;
        Job run = scene.job;
        Limits limits = run.limits().withWallTime(run.limits().wallTime(), origin != null);
        JobState.Placement place = new JobState.Placement(run.cpus(), false, Gpus.NONE, home);
        scene.job = JobState.initial(run.facts(), limits, treatment, place, null, "boot", START)
                .toNewJob();
        scene.populated = false;
        scene.send(new Event.Start());
        scene.finish(Task.CREATE);
        scene.finish(Task.SAVE);
        scene.begun.clear();
        return scene;
    }

    static Scene watched() {
        return prologued(SLURM, Home.Watched.expected(START.plus(Home.HOOKS_WAIT)));
    }

    void join() {
        send(new Event.Join(new Command(REQUEST, LAUNCHER, false, CHILD), CgroupPaths.NONE, null, JoinOptions.NONE));
        send(new Event.Joined(false));
        if (job.agenda().has(Task.SAVE)) {
            finish(Task.SAVE);
        }
    }

    Scene() {
        this(Mode.ENFORCE, OnOom.JOB);
    }

    void at(long seconds) {
        now = START.plus(Span.seconds(seconds));
    }

    Snapshot snapshot() {
        return new Snapshot(
                parts,
                now,
                now,
                Instant.EPOCH.plusNanos(now.minus(START).nanos()),
                node,
                Map.copyOf(running),
                populated,
                stopped,
                frozen,
                unkillable,
                cpu,
                job.home().isInSchedulers() ? schedulers : Snapshot.SchedulersCgroups.NONE,
                steps,
                oom,
                Span.ZERO,
                OomTestimony.NONE,
                sample,
                inForce,
                exists,
                failure);
    }

    void send(Event event) {
        Lifecycle.Step step = Lifecycle.step(job, event, snapshot());
        effects.addAll(step.effects());
        job = step.job();
        Iterables.filter(step.effects(), Effect.Begin.class).forEach(begin -> begun.add(begin.task()));
    }

    /** Sends an event as the agent does one that needs no look: the snapshot shows neither processes nor counters. */
    void sendWithoutLook(Event event) {
        Set<Snapshot.Part> usual = parts;
        Boolean held = populated;
        Span used = cpu;
        OomEvidence evidence = oom;
        parts = Set.of();
        populated = null;
        cpu = null;
        oom = null;
        send(event);
        parts = usual;
        populated = held;
        cpu = used;
        oom = evidence;
    }

    /** A later agent reads the job's state. */
    void takeOver() {
        takeOver(Event.TakenOver.From.STATE, Span.ZERO);
    }

    void takeOver(Event.TakenOver.From from, Span outage) {
        Event.TakenOver event = new Event.TakenOver(from, outage, false);
        job = job.toState("boot", now)
                .toJob(event, job.home().schedulers(), node.online().size());
        now = now.plus(outage);
        begun.clear();
        send(event);
    }

    /** Wakes the job for one deadline, at its time. */
    void reach(Deadline deadline) {
        now = job.agenda().deadlines().get(deadline);
        send(new Event.Wake(Set.of(deadline), Set.of()));
    }

    /** How long until that deadline, or null if it is not set. */
    @Nullable
    Span until(Deadline deadline) {
        Span at = job.agenda().deadlines().get(deadline);
        return at == null ? null : at.minus(now);
    }

    /** Lets the workers do all that has begun and can succeed, until only the tasks left out are running. */
    void work(Task... hanging) {
        for (int rounds = 0; rounds < 20; rounds++) {
            for (Task task : List.copyOf(job.agenda().tasks().keySet())) {
                Agenda.Pending pending = job.agenda().tasks().get(task);
                if (pending != null && pending.running() && !List.of(hanging).contains(task)) {
                    send(
                            task == Task.APPEND
                                    ? new Event.Appended(job.record(now), false)
                                    : new Event.Done(task, job.revision()));
                }
            }
        }
    }

    /** The lines of the log so far, each with its level. */
    List<String> log() {
        return Streams.stream(Iterables.filter(effects, Effect.Log.class))
                .map(line -> (line.warning() ? "WARN" : "INFO")
                        + MessageFormatter.arrayFormat(
                                        line.format(), line.values().toArray())
                                .getMessage())
                .toList();
    }

    void update(Limits limits) {
        send(new Event.Update(LimitValues.NONE));
        send(new Event.Updated(limits));
    }

    void epilog(SchedulerExit exit) {
        send(new Event.Epilog(exit, (used, limit) -> false, Attempts.Match.SAME, Span.UNLIMITED));
    }

    JobRecord record() {
        return job.record(now);
    }

    void look() {
        send(new Event.Look(Snapshot.Part.ALL));
    }

    void finish(Task task) {
        send(new Event.Done(task, job.revision()));
    }

    /** The command ends, and leaves nothing behind. */
    void exit() {
        running.put(CHILD, false);
        populated = false;
    }

    void report(Pid reporter, int waitStatus, long atSeconds) {
        send(new Event.Exited(
                REQUEST,
                reporter,
                CommandExit.ofWaitStatus(waitStatus, true, START.plus(Span.seconds(atSeconds))),
                (used, limit) -> false));
    }

    @Nullable
    Verdict verdict() {
        return job.record(now).verdict();
    }
}
