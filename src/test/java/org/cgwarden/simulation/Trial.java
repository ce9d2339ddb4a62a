package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.time.Instant;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Attempts;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.lifecycle.LauncherReply;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.GpuRequest;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.supervisor.Requests;
import org.jspecify.annotations.Nullable;

/** One attempt of a job: its scheduler's hooks, its launcher, its program, and the truth about what they did. */
final class Trial {
    static final Uid OWNER = new Uid(1000);

    static final Size MEMORY = Size.mebibytes(64);

    /** What the job's program does. The last three never end by themselves. */
    enum Program {
        SLEEPS,
        COMPUTES,
        CRASHES,
        LEAVES_A_STRAY,
        HIDES_A_HOG,
        NESTS_A_HOG,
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
    final boolean watched;
    /** Whether the kernel tells of its steps, which then may run without a hook before their tasks, or after. */
    final boolean findable;

    final boolean hasFirstHook;
    final boolean hasLastHook;

    /** Whether it outlives an OOM kill by its owner's wish, which its variables hold, and not by a rule. */
    final boolean wishes;

    final boolean wallLeftToScheduler;
    final Pauses pauses;
    final Warnings warnings;
    final Idling idling;
    private final Simulation node;
    private final World world;
    final RequestId request;
    private final @Nullable Attempt attempt;
    private final int slots;
    final int gpus;
    private final Span softLimit;

    /** As they were asked for. An update doubles them. */
    final Span cpuLimit;

    final Span wallLimit;
    boolean idleWhenJudged;
    boolean wishRead;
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
    /** Whether an earlier attempt's epilog has reached it. */
    boolean endedByAnother;

    boolean cutShort;
    boolean superseded;
    boolean rebooted;
    boolean warned;

    /** Whether it got SIGXCPU at a time when nothing kept the agent from saving that. */
    boolean warnedInCalm;

    /** Whether a task of a watched job has run or ended without the agent's answer. */
    boolean hookGaveUp;

    /** When its launcher or its last step ended. */
    Span doneAt = Span.UNLIMITED;

    /** Whether its scheduler has no more to do with it. */
    boolean over;

    Trial(Simulation node, JobId id, int number) {
        this.node = node;
        this.id = id;
        world = node.world;
        pauses = new Pauses(node, this);
        program = world.oneOf(List.of(Program.values()));
        isRun = world.chance(0.3);
        audited = world.chance(0.1);
        onOom = world.chance(0.25) ? OnOom.PROCESS : OnOom.JOB;
        scheduled = maybe(!isRun, 0.65);
        watched = maybe(scheduled, 0.6);
        findable = maybe(watched, 0.8);
        hasFirstHook = !maybe(findable, 0.75);
        hasLastHook = !maybe(findable, 0.25);
        wishes = !hasFirstHook && onOom == OnOom.PROCESS;
        wallLeftToScheduler = scheduled && world.chance(0.3);
        request = new RequestId(HexFormat.of().toHexDigits((long) number));
        attempt = world.chance(0.5) ? null : new Attempt("a" + number);
        slots = 1 + world.dice.nextInt(2);
        gpus = !audited && !watched && world.chance(0.25) ? 1 : 0;
        cpuLimit = program == Program.BURNS || world.chance(0.5) ? world.millis(50, 6000) : Span.UNLIMITED;
        softLimit = !cpuLimit.isUnlimited() && world.chance(0.2) ? cpuLimit.dividedBy(2) : Span.UNLIMITED;
        wallLimit = program == Program.OVERSLEEPS || world.chance(0.5) ? world.millis(300, 15_000) : Span.UNLIMITED;
        warnings = new Warnings(node, this);
        idling = new Idling(node, this);
    }

    private boolean maybe(boolean possible, double probability) {
        return possible && world.chance(probability);
    }

    void start(boolean followsAnEpilog) {
        world.note(
                "%s starts: %s, run %s, audit %s, on-oom %s, scheduled %s, watched %s, findable %s, hooks %s %s, CPU %s, wall %s",
                id,
                program,
                isRun,
                audited,
                onOom,
                scheduled,
                watched,
                findable,
                hasFirstHook,
                hasLastHook,
                cpuLimit,
                wallLimit);
        launcher = isRun ? node.kernel.spawn() : null;
        Command command = launcher == null ? null : new Command(request, launcher.identity, true, null);
        node.socket.<JobRecord>ask(
                "start " + id,
                (requests, call) -> {
                    JobKey fresh = node.newKey(this);
                    Origin origin = scheduled ? new Origin(Scheduler.SLURM, id, false, null, null, context()) : null;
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
                            Instant.EPOCH,
                            Labels.NONE);
                    return requests.start(new Requests.Start(
                                    facts,
                                    limits(false),
                                    treatment().with(warnings.own),
                                    null,
                                    Settings.Cores.Source.ALLOCATE,
                                    new GpuRequest(gpus, null, !audited),
                                    watched,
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

    private Map<String, String> context() {
        Map<String, String> context =
                new HashMap<>(Map.of(Origin.KILL_WAIT, Long.toString((long) warnings.killWait.toSeconds())));
        if (!hasLastHook) {
            context.put(Origin.NO_LAST_HOOK, "true");
        }
        return context;
    }

    private JobTreatment treatment() {
        if (warnings.workflow) {
            return new JobTreatment(OnOom.JOB, false, Summary.ALWAYS, JobKind.WORKFLOW, List.of(), Reruns.NONE);
        }
        return wishes || (findable && onOom == OnOom.JOB)
                ? new JobTreatment(OnOom.JOB, false, Summary.ALWAYS)
                : JobTreatment.fixed(onOom);
    }

    JoinOptions wish() {
        return new JoinOptions(wishes ? onOom : null, null, null);
    }

    Limits limits(boolean longer) {
        Limits none = Limits.none(Source.REQUEST);
        return SampleLimits.withCpuTime(
                        SampleLimits.withIdleTime(
                                none.withMemory(new Limit<>(MEMORY, Source.REQUEST, false)),
                                new Limit<>(idling.limit, Source.REQUEST, false),
                                none.gpuIdleTime()),
                        new Limit<>(cpuLimit.times(longer ? 2 : 1), Source.REQUEST, false),
                        new Limit<>(softLimit, Source.REQUEST, false))
                .withWallTime(new Limit<>(wallLimit.times(longer ? 2 : 1), Source.REQUEST, false), wallLeftToScheduler);
    }

    private void started(JobRecord job, boolean followsAnEpilog) {
        if (!equals(node.trials.get(job.facts().key()))) {
            // An attempt with no token of its own is taken for a repeat of one whose epilog has not come.
            world.check(
                    !followsAnEpilog || node.hasLostAChange(job.facts().key()),
                    Checks.RIGHT_REASON,
                    () -> id + " was given an ended attempt: " + job.verdict());
            leave();
            return;
        }
        key = job.facts().key();
        cgroup = node.kernel.cgroups.get(key);
        // A start that is sent again may be answered from a salvaged job, which does not know when it began.
        startedAt = node.disk.starts.get(key);
        cgroup.onSignal = warnings::take;
        idling.begin();
        if (world.chance(0.3)) {
            later(0, 8000, new Meddling(node, this)::begin);
        }
        if (world.chance(0.25)) {
            later(
                    0,
                    8000,
                    !watched && world.chance(0.4) ? pauses::freeze : () -> pauses.stop(scheduled && world.chance(0.7)));
        }
        later(0, isRun ? 2 : 500, watched ? new SlurmSteps(node, this)::begin : new Launch(node, this)::begin);
    }

    void takeSoftSignal() {
        ModelCgroup home = Objects.requireNonNull(cgroup);
        world.check(
                (!audited || node.hasLostItsState(key)) && !softLimit.exceeds(home.used()),
                Checks.NO_KILL_WITHOUT_CAUSE,
                () -> id + " got SIGXCPU after " + home.used());
        world.check(!warnedInCalm || extended, Checks.NO_KILL_WITHOUT_CAUSE, () -> id + " got SIGXCPU again");
        warned = true;
        warnedInCalm = world.isCalm() && !node.disk.isReadOnly();
        if (world.chance(0.5)) {
            home.visible().forEach(process -> process.exit(Signal.XCPU.number()));
        }
    }

    void leave() {
        doneAt = Comparators.min(doneAt, world.now());
        if (launcher != null) {
            launcher.exit(0);
        }
        if (isRun || world.faulty(0.1)) {
            finish(false);
        } else {
            later(0, 3000, this::epilog);
        }
    }

    void epilog() {
        if (epilogSent) {
            if (endedByAnother) {
                finish(false);
            }
            return;
        }
        epilogSent = true;
        SchedulerExit exit = asTheSchedulerSawIt();
        Attempt named = world.chance(0.7) ? attempt : null;
        node.socket.<Optional<JobRecord>>ask(
                "end " + id,
                (requests, call) -> requests.lookUp(id).thenCompose(found -> {
                    Attempts.Match match = found.map(
                                    job -> Attempts.match(job, named, !call.firstSent.exceeds(job.startedAt())))
                            .orElse(Attempts.Match.OTHER);
                    if (match == Attempts.Match.OTHER) {
                        return CompletableFuture.completedFuture(Optional.empty());
                    }
                    JobKey held = found.get().facts().key();
                    Trial reached = node.trials.get(held);
                    if (match == Attempts.Match.SAME) {
                        // An epilog that names no attempt can reach the next one.
                        world.check(
                                named == null || equals(reached),
                                Checks.NO_KILL_WITHOUT_CAUSE,
                                () -> id + " ends another attempt");
                        reached.endedByAnother |= !reached.epilogSent;
                        reached.epilogSent = true;
                        reached.doneAt = equals(reached) ? doneAt : world.now();
                        reached.cutShort |= reached.child != null && reached.child.alive;
                    }
                    return requests.tell(
                            held,
                            new Event.Epilog(
                                    equals(reached) ? exit : SchedulerExit.UNKNOWN,
                                    (used, limit) -> false,
                                    match,
                                    call.firstSent));
                }),
                ended -> finish(ended.filter(job -> job.verdict() != null).isPresent()),
                () -> finish(false));
    }

    /** A scheduler may tell the command's status, that it ended the job itself, and when. */
    private SchedulerExit asTheSchedulerSawIt() {
        if (!scheduled || !began || world.chance(0.3)) {
            return SchedulerExit.UNKNOWN;
        }
        cutShort |= child.alive;
        SchedulerExit exit = child.alive
                ? SchedulerExit.UNKNOWN.causedByScheduler(null)
                : SchedulerExit.ofWaitStatus(child.waitStatus);
        return exit.with(SchedulerStatus.UNKNOWN.withEndedAt(endDate()));
    }

    /** In whole seconds. Null while it runs, and where the scheduler no longer knows. */
    @Nullable
    Instant endDate() {
        return doneAt.isUnlimited() || world.chance(0.3) ? null : Instant.ofEpochSecond((long) doneAt.toSeconds());
    }

    private void finish(boolean ended) {
        if (!over) {
            over = true;
            if (world.faulty(0.3)) {
                later(0, 15_000, () -> node.submit(id, ended));
            }
        }
    }

    void later(int leastMillis, int mostMillis, Runnable step) {
        world.after(world.millis(leastMillis, mostMillis), () -> {
            if (!rebooted) {
                step.run();
            }
        });
    }
}
