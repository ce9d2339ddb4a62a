package org.cgwarden.simulation;

import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.CommandExit;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.LauncherReply;
import org.cgwarden.lifecycle.Snapshot;
import org.cgwarden.lifecycle.Wishes;
import org.cgwarden.model.Attempt;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.GpuRequest;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limit;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Mode;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.SchedulerExit;
import org.cgwarden.model.Signal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Source;
import org.cgwarden.model.Span;
import org.cgwarden.model.Uid;
import org.cgwarden.model.Verdict;
import org.cgwarden.supervisor.Requests;
import org.jspecify.annotations.Nullable;

/** One attempt of a job: its scheduler's hooks, its launcher, its program, and the truth about what they did. */
final class Trial {
    static final Uid OWNER = new Uid(1000);

    private static final Size MEMORY = Size.mebibytes(64);

    /** What the job's program does. The last three never end by themselves. */
    enum Program {
        SLEEPS,
        COMPUTES,
        CRASHES,
        LEAVES_A_STRAY,
        HIDES_A_HOG,
        BURNS,
        OVERSLEEPS,
        HOLDS_A_HOG
    }

    final JobId id;
    final Program program;
    final boolean isRun;
    final boolean audited;
    final OnOom onOom;
    final boolean scheduled;
    final Pauses pauses;
    private final Simulation node;
    private final World world;
    private final RequestId request;
    private final @Nullable Attempt attempt;
    private final int slots;
    private final int gpus;
    private final Span softLimit;

    /** As they were asked for. An update doubles them. */
    final Span cpuLimit;

    final Span wallLimit;
    boolean extended;
    boolean extensionGranted;

    @Nullable
    JobKey key;

    @Nullable
    ModelCgroup cgroup;

    @Nullable
    ModelProcess launcher;

    @Nullable
    ModelProcess child;

    Span startedAt = Span.ZERO;
    Span joinServedAt = Span.ZERO;
    Span overdueSince = Span.UNLIMITED;

    @Nullable
    LauncherReply reply;

    boolean began;
    boolean killAsked;
    boolean releaseAsked;
    boolean released;
    boolean epilogSent;
    boolean cutShort;
    boolean superseded;
    boolean rebooted;
    boolean warned;

    /** Whether its scheduler has no more to do with it. */
    boolean over;

    Trial(Simulation node, JobId id, int number) {
        this.node = node;
        this.id = id;
        world = node.world;
        pauses = new Pauses(node, this);
        program = world.oneOf(List.of(Program.values()));
        isRun = world.chance(0.4);
        audited = world.chance(0.1);
        onOom = world.chance(0.25) ? OnOom.PROCESS : OnOom.JOB;
        scheduled = !isRun && world.chance(0.4);
        request = new RequestId(HexFormat.of().toHexDigits((long) number));
        attempt = world.chance(0.5) ? null : new Attempt("a" + number);
        slots = 1 + world.dice.nextInt(2);
        gpus = !audited && world.chance(0.25) ? 1 : 0;
        cpuLimit = program == Program.BURNS || world.chance(0.5) ? world.millis(50, 6000) : Span.UNLIMITED;
        softLimit = !cpuLimit.isUnlimited() && world.chance(0.2) ? cpuLimit.dividedBy(2) : Span.UNLIMITED;
        wallLimit = program == Program.OVERSLEEPS || world.chance(0.5) ? world.millis(300, 15_000) : Span.UNLIMITED;
    }

    void start(boolean followsAnEpilog) {
        world.note(
                "%s starts: %s, run %s, audit %s, on-oom %s, scheduled %s, CPU %s, wall %s",
                id, program, isRun, audited, onOom, scheduled, cpuLimit, wallLimit);
        launcher = isRun ? node.kernel.spawn() : null;
        Command command = launcher == null ? null : new Command(request, launcher.identity, true, null);
        node.socket.<JobRecord>ask(
                "start " + id,
                (requests, call) -> {
                    JobKey fresh = node.newKey(this);
                    Origin origin = scheduled ? new Origin(Scheduler.SLURM, id, false) : null;
                    JobFacts facts = new JobFacts(
                            fresh,
                            id,
                            attempt,
                            "node",
                            "ada",
                            OWNER,
                            null,
                            origin,
                            slots,
                            audited ? Mode.AUDIT : Mode.ENFORCE,
                            Instant.EPOCH);
                    return requests.start(new Requests.Start(
                                    facts,
                                    limits(false),
                                    Conduct.fixed(onOom),
                                    null,
                                    Settings.Cores.Source.ALLOCATE,
                                    new GpuRequest(gpus, null, !audited),
                                    command,
                                    call::isWaiting))
                            .thenApply(job -> {
                                boolean late = job.facts().key().equals(fresh)
                                        && node.disk.firstSavedAt.get(fresh).exceeds(call.gaveUpAt);
                                world.check(
                                        !late, Checks.NOT_UNASKED, () -> id + " started after its caller had given up");
                                return job;
                            });
                },
                job -> started(job, followsAnEpilog),
                this::leave);
    }

    private Limits limits(boolean longer) {
        Limits none = Limits.none(Source.REQUEST);
        return none.withMemory(new Limit<>(MEMORY, Source.REQUEST, false), null)
                .withCpuTime(
                        new Limit<>(cpuLimit.times(longer ? 2 : 1), Source.REQUEST, false),
                        new Limit<>(softLimit, Source.REQUEST, false))
                .withWallTime(new Limit<>(wallLimit.times(longer ? 2 : 1), Source.REQUEST, false), false);
    }

    private void started(JobRecord job, boolean followsAnEpilog) {
        if (!equals(node.trials.get(job.facts().key()))) {
            // An attempt with no token of its own is taken for a repeat of one whose epilog has not come.
            world.check(
                    !followsAnEpilog || node.mayHaveForgotten(job.facts().key()),
                    Checks.RIGHT_REASON,
                    () -> id + " was given an ended attempt: " + job.verdict());
            leave();
            return;
        }
        key = job.facts().key();
        cgroup = node.kernel.cgroups.get(key);
        // A start that is sent again may be answered from a salvaged job, which does not know when it began.
        startedAt = node.disk.starts.get(key);
        if (world.chance(0.3)) {
            later(0, 8000, this::meddle);
        }
        if (world.chance(0.25)) {
            later(0, 8000, world.chance(0.4) ? pauses::freeze : () -> pauses.stop(scheduled && world.chance(0.7)));
        }
        later(0, isRun ? 2 : 500, this::join);
    }

    private void join() {
        JobKey job = Objects.requireNonNull(key);
        ModelProcess parent = launcher == null ? node.kernel.spawn() : launcher;
        ModelProcess process = node.kernel.spawn();
        launcher = parent;
        child = process;
        process.onExit.add(() -> later(0, world.faulty(0.15) ? 7000 : 2, this::report));
        Event.Join join = new Event.Join(
                new Command(request, parent.identity, false, process.identity), CgroupPaths.NONE, null, Wishes.NONE);
        ModelCgroup home = Objects.requireNonNull(cgroup);
        if (isRun && !audited && world.chance(0.5) && home.exists && !home.gateIsShut) {
            world.note("%s enters by itself", id);
            joinServedAt = world.now();
            process.moveTo(home);
            execute(process);
            later(5, 6, () -> nameChild(job, join));
            return;
        }
        node.socket.<Optional<JobRecord>>ask(
                "join " + id,
                (requests, call) -> {
                    joinServedAt = world.now();
                    return requests.join(job, join, (into, now, watch) -> {
                        if (!call.isWaiting()) {
                            throw Refusal.ofNode("the caller has stopped waiting");
                        }
                        // The agent pins a process, so that its id cannot pass for a later one's.
                        if (!process.alive) {
                            throw Refusal.ofRequest("there is no such process");
                        }
                        into.join(process.identity.pid());
                    });
                },
                joined -> {
                    if (joined.filter(record -> record.verdict() == null).isPresent() && process.alive) {
                        execute(process);
                    } else {
                        process.exit(125 << 8);
                    }
                },
                () -> process.exit(69 << 8));
    }

    private void nameChild(JobKey job, Event.Join join) {
        if (launcher.alive && child.alive) {
            node.socket.<Optional<JobRecord>>ask(
                    "born " + id,
                    (requests, call) -> child.alive && call.isWaiting()
                            ? requests.join(job, join, (into, now, watch) -> {})
                            : CompletableFuture.completedFuture(Optional.empty()),
                    named -> {},
                    () -> later(10_000, 10_001, () -> nameChild(job, join)));
        }
    }

    private void execute(ModelProcess process) {
        began = true;
        ModelCgroup home = Objects.requireNonNull(cgroup);
        home.peakedAtLimit = home.peakedAtLimit || world.chance(0.4);
        process.clingsFor = world.faulty(0.05) ? world.millis(1, 6000) : Span.ZERO;
        int status = world.dice.nextInt(3) << 8;
        switch (program) {
            case SLEEPS -> later(1, 12_000, () -> process.exit(status));
            case CRASHES -> later(1, 3000, () -> process.exit(world.chance(0.5) ? 11 : ModelProcess.SIGKILL));
            case COMPUTES -> {
                process.burn();
                later(1, 4000, () -> process.exit(status));
            }
            case LEAVES_A_STRAY -> {
                fork(process);
                later(1, 6000, () -> process.exit(status));
            }
            case BURNS -> later(0, 3000, () -> Stream.of(process, fork(process)).forEach(ModelProcess::burn));
            case HIDES_A_HOG, HOLDS_A_HOG ->
                later(1, 5000, () -> {
                    if (home.members.contains(process) && !audited) {
                        ModelProcess hog = fork(process);
                        home.runOut(Reason.MEMORY_LIMIT, hog);
                        hog.onExit.add(() ->
                                later(0, program == Program.HIDES_A_HOG ? 2 : 60_000, () -> process.exit(status)));
                    }
                });
            default -> {}
        }
        // Its owner loses patience with a job that nothing else would end.
        later(70_000, 71_000, () -> process.exit(15));
    }

    private ModelProcess fork(ModelProcess parent) {
        ModelProcess process = node.kernel.spawn();
        process.moveTo(parent.doomed ? null : parent.cgroup);
        later(70_000, 71_000, () -> process.exit(15));
        return process;
    }

    void takeSoftSignal() {
        ModelCgroup home = Objects.requireNonNull(cgroup);
        world.check(
                (!audited || node.mayHaveForgotten(key)) && !softLimit.exceeds(home.used()),
                Checks.NO_KILL_WITHOUT_CAUSE,
                () -> id + " got SIGXCPU after " + home.used());
        warned = true;
        if (world.chance(0.5)) {
            List.copyOf(home.members).forEach(process -> process.exit(Signal.XCPU.number()));
        }
    }

    private void report() {
        ModelProcess parent = Objects.requireNonNull(launcher);
        ModelProcess process = Objects.requireNonNull(child);
        if (!parent.alive) {
            leave();
            return;
        }
        Event.Exited exited = new Event.Exited(
                request,
                parent.identity.pid(),
                CommandExit.ofWaitStatus(process.waitStatus, began, process.diedAt),
                (used, limit) -> false);
        node.socket.<Optional<LauncherReply>>ask(
                "report " + id,
                (requests, call) -> requests.exited(Objects.requireNonNull(key), exited),
                answer -> {
                    reply = answer.orElse(null);
                    leave();
                },
                this::leave);
    }

    private void leave() {
        if (launcher != null) {
            launcher.exit(0);
        }
        if (isRun || world.faulty(0.1)) {
            finish(false);
        } else {
            later(0, 3000, this::epilog);
        }
    }

    private void epilog() {
        if (epilogSent) {
            return;
        }
        epilogSent = true;
        node.socket.<Optional<JobRecord>>ask(
                "end " + id,
                (requests, call) -> requests.lookUp(id).thenCompose(found -> {
                    return found.filter(job -> call.firstSent.exceeds(job.startedAt()))
                            .map(job -> {
                                // A late epilog can reach the next attempt.
                                Trial reached = node.trials.get(job.facts().key());
                                reached.epilogSent = true;
                                reached.cutShort |= reached.child != null && reached.child.alive;
                                return requests.tell(job.facts().key(), new Event.Epilog(SchedulerExit.UNKNOWN));
                            })
                            .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty()));
                }),
                ended -> finish(ended.isPresent()),
                () -> finish(false));
    }

    private void finish(boolean ended) {
        if (!over) {
            over = true;
            if (world.faulty(0.3)) {
                later(0, 15_000, () -> node.submit(id, ended));
            }
        }
    }

    /** What owners, admins and schedulers do to a running job. */
    private void meddle() {
        JobKey job = Objects.requireNonNull(key);
        switch (world.dice.nextInt(7)) {
            case 0 -> {
                killAsked = true;
                tell("kill", new Event.Stop(Verdict.of(Reason.KILLED)));
            }
            case 1 -> {
                releaseAsked = true;
                tell("release", new Event.Stop(Verdict.of(Reason.RELEASED)));
            }
            case 2 -> Optional.ofNullable(launcher).ifPresent(process -> process.exit(ModelProcess.SIGKILL));
            case 3 -> {
                if (!isRun) {
                    epilog();
                }
            }
            case 4 -> {
                extended = true;
                node.socket.<Optional<JobRecord>>ask(
                        "update " + id,
                        (requests, call) -> requests.update(job, LimitValues.NONE, any -> limits(true)),
                        updated -> extensionGranted = updated.isPresent(),
                        () -> {});
            }
            case 5 -> {
                Event.Exited forged = new Event.Exited(
                        world.chance(0.5) ? request : new RequestId("f".repeat(16)),
                        new Pid(7),
                        CommandExit.ofWaitStatus(77 << 8, true, Span.ZERO),
                        (used, limit) -> false);
                node.socket.<Optional<LauncherReply>>ask(
                        "forged report " + id,
                        (requests, call) -> requests.exited(job, forged),
                        answer -> {},
                        () -> {});
            }
            default -> tell("status", new Event.Look(Snapshot.Part.COUNTERS));
        }
    }

    private void tell(String name, Event event) {
        node.socket.<Optional<JobRecord>>ask(
                name + " " + id,
                (requests, call) -> requests.tell(Objects.requireNonNull(key), event),
                answer -> released |= answer.map(JobRecord::verdict)
                        .filter(verdict -> verdict.reason() == Reason.RELEASED)
                        .isPresent(),
                () -> {});
    }

    void later(int leastMillis, int mostMillis, Runnable step) {
        world.after(world.millis(leastMillis, mostMillis), () -> {
            if (!rebooted) {
                step.run();
            }
        });
    }
}
