package org.cgwarden.simulation;

import com.google.common.base.Throwables;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.JobName;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.supervisor.OomHints;
import org.jspecify.annotations.Nullable;

/** One seeded history of a node: jobs, agents and faults. The same seed always gives the same history. */
final class Simulation implements SchedulerAdapter {
    private static final Span END = Span.seconds(900);
    private static final Span CHECK_EVERY = Span.millis(400);

    final World world;
    final ModelKernel kernel;
    final ModelDisk disk;
    final ModelSocket socket;

    /** By the key of each start that reached an agent. */
    final Map<JobKey, Trial> trials = new LinkedHashMap<>();

    private final List<Trial> submitted = new ArrayList<>();
    private final Checks checks;

    private @Nullable ModelAgent agent;
    private boolean checking;

    Simulation(long seed, @Nullable Consumer<String> trace) {
        world = new World(seed, trace);
        kernel = new ModelKernel(world);
        disk = new ModelDisk(world);
        socket = new ModelSocket(world);
        checks = new Checks(this);
    }

    /** Returns the first check that failed, if one did. */
    Optional<String> run() {
        world.inAgent(Span.ZERO, this::startAgent);
        for (int jobs = 2 + world.dice.nextInt(6); jobs > 0; jobs--) {
            JobId id = new JobId("job" + jobs);
            world.after(world.millis(0, 15_000), () -> submit(id, false));
        }
        sometimes(0.4, 6, () -> kernel.runOut(Reason.POOL_OUT_OF_MEMORY));
        sometimes(0.2, 2, () -> kernel.runOut(Reason.HOST_OUT_OF_MEMORY));
        sometimes(0.3, 2, () -> disk.makeReadOnly(world.millis(10, 15_000)));
        sometimes(0.3, 3, () -> world.crash.run());
        sometimes(0.2, 2, this::stopAgent);
        sometimes(0.1, 1, this::reboot);
        try {
            world.runUntil(END);
        } catch (RuntimeException bug) {
            world.check(false, "no bug", () -> Throwables.getStackTraceAsString(bug));
        }
        checks.atTheEnd(Objects.requireNonNullElseGet(agent, () -> new ModelAgent(world, kernel, disk, this)));
        return Optional.ofNullable(world.violation);
    }

    private void sometimes(double probability, int mostTimes, Runnable happening) {
        for (int times = world.chance(probability) ? 1 + world.dice.nextInt(mostTimes) : 0; times > 0; times--) {
            world.after(world.millis(0, 25_000), happening);
        }
    }

    void submit(JobId id, boolean followsAnEpilog) {
        Trial trial = new Trial(this, id, submitted.size());
        submitted.stream().filter(earlier -> earlier.id.equals(id)).forEach(earlier -> earlier.superseded = true);
        submitted.add(trial);
        trial.start(followsAnEpilog);
        if (!checking) {
            checking = true;
            world.after(CHECK_EVERY, this::check);
        }
    }

    JobKey newKey(Trial trial) {
        JobKey key = new JobKey(HexFormat.of().toHexDigits((long) trials.size()));
        trials.put(key, trial);
        CgroupName name = new CgroupName(trial.id, key);
        ModelCgroup cgroup =
                trial.watched ? new WatchedCgroup(world, kernel, name) : new ModelCgroup(world, kernel, name);
        cgroup.memory = trial.watched ? Trial.MEMORY : Size.UNLIMITED;
        kernel.cgroups.put(key, cgroup);
        cgroup.onKill = () -> checks.beforeKill(trial, cgroup);
        cgroup.onKillOfTheDying = () -> trial.idleWhenJudged |= trial.idling.hasReachedItsLimit(cgroup);
        cgroup.onSoftSignal = trial::takeSoftSignal;
        world.note("%s has the key %s", trial.id, key);
        return key;
    }

    @Nullable
    StepWatch watchSteps(JobFacts job, Runnable handler) {
        Trial trial = trials.get(job.key());
        if (!trial.findable || job.origin() == null) {
            return null;
        }
        world.call();
        return new ModelStepWatch(
                world,
                trial,
                (WatchedCgroup) kernel.cgroups.get(job.key()),
                handler,
                () -> agent != null
                        && agent.table
                                .jobs()
                                .anyMatch(held -> held.facts().key().equals(job.key()) && held.isRunning()));
    }

    /** Such a job is held to the kernel's limits only, in the mode that the configuration gives every job. */
    boolean hasLostItsState(JobKey key) {
        return disk.forgotten.contains(key);
    }

    /** A change that neither the state directory nor its spare has taken is lost with the agent. */
    boolean hasLostAChange(JobKey key) {
        return hasLostItsState(key) || disk.unsaved.contains(key);
    }

    private void check() {
        if (agent != null && world.silentSince.isUnlimited()) {
            checks.whileRunning(agent);
        }
        checking = submitted.stream().anyMatch(trial -> !trial.over)
                || kernel.cgroups.values().stream().anyMatch(cgroup -> !cgroup.members.isEmpty());
        if (checking) {
            world.after(CHECK_EVERY, this::check);
        }
    }

    private void startAgent() {
        world.note("an agent starts");
        ModelAgent next = new ModelAgent(world, kernel, disk, this);
        world.silentSince = Span.UNLIMITED;
        world.crash = () -> crash(next);
        disk.startAgent();
        kernel.logOpenedAt = world.now();
        try {
            next.recovery.run();
        } catch (SystemError failed) {
            world.check(world.listingFailed, Checks.ENFORCED, () -> "one job kept the agent from starting");
            world.crash.run();
            return;
        }
        world.check(disk.passes == 0, Checks.ENFORCED, () -> "the history was read before the agent listened");
        agent = next;
        OomHints hints = new OomHints(next, next.table, next.supervisor, task -> world.inAgent(Span.ZERO, task));
        kernel.onOomKill = hint -> world.inAgent(Span.ZERO, () -> hints.take(hint));
        socket.listen(next);
    }

    private void crash(ModelAgent dying) {
        Span outage = world.millis(1, world.chance(0.75) ? 2000 : 25_000);
        world.note("the agent dies, for %s", outage);
        dying.unsaved().forEach(disk.unsaved::add);
        dying.dead = true;
        agent = null;
        world.crash = () -> {};
        world.forgetAgent();
        world.trouble(outage);
        kernel.forgetAgent();
        socket.listen(null);
        if (world.faulty(0.03)) {
            disk.damageOne(key -> kernel.cgroups.get(key).exists);
        }
        world.inAgent(outage, this::startAgent);
    }

    /** As on SIGTERM, or in an upgrade. */
    private void stopAgent() {
        ModelAgent leaving = agent;
        if (leaving != null) {
            world.inAgent(Span.ZERO, () -> {
                leaving.supervisor.prepareToLeave();
                world.inAgent(Span.millis(10), () -> world.crash.run());
            });
        }
    }

    private void reboot() {
        world.crash.run();
        world.note("the node restarts");
        submitted.forEach(trial -> {
            trial.rebooted = true;
            trial.over = true;
        });
        kernel.reboot();
        disk.reboot();
        socket.reboot();
    }

    @Override
    public SchedulerStatus schedulerStatus(JobFacts job, boolean mayBeSuspended) {
        world.mayDieOrStall();
        Trial trial = trials.get(job.key());
        if (world.faulty(0.3)) {
            trial.pauses.unheard = true;
            return SchedulerStatus.UNKNOWN;
        }
        return trial.pauses.schedulerStatus();
    }

    @Override
    public List<String> variables() {
        return List.of();
    }

    @Override
    public boolean startsJobs(String program) {
        return false;
    }

    @Override
    public JobName identify(Map<String, String> env) {
        throw new UnsupportedOperationException("the model's hooks name their jobs");
    }

    @Override
    public Allocation describe(Map<String, String> env) {
        throw new UnsupportedOperationException("the model's hooks state their limits");
    }

    @Override
    public SchedulerExit ending(Map<String, String> env, JobFacts job) {
        return SchedulerExit.UNKNOWN;
    }
}
