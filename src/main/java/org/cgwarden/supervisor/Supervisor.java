package org.cgwarden.supervisor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.Lifecycle;
import org.cgwarden.lifecycle.Task;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.observe.Snapshot;
import org.cgwarden.observe.Snapshot.Part;

/** The only caller of {@link Lifecycle#step}: it looks, steps, and runs the effects. Only the event thread calls it. */
@Singleton
public final class Supervisor {
    /** On cgroup v1 the kernel moves processes out of an emptied cpuset a little after it tells of the CPU. */
    private static final Span HOTPLUG_SETTLES = Span.millis(300);

    private static final Span RETRY_AFTER_A_BUG = Span.seconds(1);

    private final Platform platform;
    private final Kernel kernel;
    private final StepWatch.Source steps;
    private final JobTable table;
    private final CpuLedger cpus;
    private final EffectRunner effects;
    private final Provider<Settings> settings;

    /** The queued effects of finished steps. An answer can lead to a further step, whose effects wait here too. */
    private final Queue<Runnable> sequels = new ArrayDeque<>();

    private Runnable onWork = () -> {};
    private boolean inSequel;
    private boolean holdingMoves;
    private long oomKillsCounted;
    private Span lastRemoval;

    @Inject
    public Supervisor(
            Platform platform,
            Kernel kernel,
            StepWatch.Source steps,
            JobTable table,
            CpuLedger cpus,
            EffectRunner effects,
            Provider<Settings> settings) {
        this.platform = platform;
        this.kernel = kernel;
        this.steps = steps;
        this.table = table;
        this.cpus = cpus;
        this.effects = effects;
        this.settings = settings;
        lastRemoval = platform.now();
    }

    /** Takes a step for a caller, who gets any exception. Returns the job as that one step has left it. */
    @CanIgnoreReturnValue
    Job apply(JobEntry entry, Event event) {
        Job after = step(entry, event);
        runSequels();
        return after;
    }

    /**
     * Takes a step for an event that no caller would send again. If the step throws, the event is sent again later, so
     * that the job's limits stay armed.
     */
    void deliver(JobEntry entry, Event event) {
        try {
            step(entry, event);
        } catch (RuntimeException bug) {
            platform.reportBug(bug);
            retry(entry, event);
        }
        runSequels();
    }

    private void retry(JobEntry entry, Event event) {
        if (!(event instanceof Event.Look || event instanceof Event.Wake)) {
            platform.timer(() -> deliver(entry, event)).setIn(RETRY_AFTER_A_BUG);
        } else if (!entry.awaitsRetry) {
            // One look at everything makes up for any number of them, and sets the job's timers again.
            entry.awaitsRetry = true;
            platform.timer(() -> {
                        entry.awaitsRetry = false;
                        deliver(entry, new Event.Look(Part.ALL));
                    })
                    .setIn(RETRY_AFTER_A_BUG);
        }
    }

    /** Changes the job and the ledgers at once. The step's effects wait in the queue of sequels. */
    @CanIgnoreReturnValue
    private Job step(JobEntry entry, Event event) {
        if (entry.job.state() == Job.State.PREPARING && event instanceof Event.Done && !entry.wanted.getAsBoolean()) {
            step(entry, new Event.Withdrawn());
        }
        Job before = entry.job;
        if (before.state() == Job.State.GONE) {
            return before;
        }
        Lifecycle.Step step = Lifecycle.step(before, event, look(entry, event.parts(before)));
        Job after = step.job();
        entry.job = after;
        entry.rejection = step.rejection() == null ? entry.rejection : step.rejection();
        oomKillsCounted += before.is(Job.Mark.UNCHECKED)
                ? 0
                : after.oom().total() - before.oom().total();
        follow(entry, before, event, step);
        return after;
    }

    private void follow(JobEntry entry, Job before, Event event, Lifecycle.Step step) {
        Job after = step.job();
        boolean moved = cpus.note(before, after) && !(event instanceof Event.Rebind);
        boolean rehomed = before.home().isReplacedBy(after.home());
        if (rehomed) {
            entry.cpuTimer.stop();
            entry.reader.follow(after);
        }
        StepWatch heard = entry.reader.steps();
        if (heard != null) {
            heard.bar(after.barsSteps() && !after.isLive());
        }
        if (after.state() == Job.State.GONE) {
            table.remove(entry);
            entry.reader.close();
            effects.forget(after.facts().key());
            lastRemoval = platform.now();
        }
        if (after.isWorking()) {
            onWork.run();
        }
        boolean began = after.isRunning() && (!before.isRunning() || before.is(Job.Mark.UNCHECKED));
        sequels.add(() -> runEffects(entry, step));
        sequels.add(() -> watch(entry, before, began || rehomed));
        sequels.add(() -> setTimer(entry, event));
        if ((moved || began) && !holdingMoves) {
            sequels.add(this::rebalanceIfThereIsRoom);
        }
    }

    private void runSequels() {
        if (inSequel) {
            return;
        }
        inSequel = true;
        while (!sequels.isEmpty()) {
            try {
                sequels.remove().run();
            } catch (RuntimeException bug) {
                platform.reportBug(bug);
            }
        }
        inSequel = false;
    }

    /** Callers are answered first, so that they go on while the workers are woken. */
    private void runEffects(JobEntry entry, Lifecycle.Step step) {
        entry.answerWaiters();
        step.effects().forEach(effect -> effects.run(effect, step.job(), entry, result -> deliver(entry, result)));
    }

    Snapshot look(JobEntry entry, Set<Part> parts) {
        Kernel.Machine machine = kernel.machine();
        Span abandonAfter = settings.get().agent().abandonAfter();
        return entry.reader.look(
                entry.job,
                parts,
                new Snapshot.Node(
                        machine.online(),
                        machine.allocator().usable(),
                        abandonAfter,
                        table.size(),
                        kernel.confinesCpus(),
                        settings.get().idle()));
    }

    /** Opens or closes the watches on the job's launcher, CPU time and memory. */
    private void watch(JobEntry entry, Job before, boolean afresh) {
        if (afresh && entry.job.isRunning()) {
            entry.wanted = () -> true;
            entry.forgetLauncher.run();
            entry.forgetLauncher = entry.job.commands().values().stream()
                    .filter(Command::ownsJob)
                    .findFirst()
                    .map(run -> kernel.watchExit(run.launcher(), () -> deliver(entry, new Event.Look(Part.ALL))))
                    .orElse(() -> {});
            if (entry.reader.watch() == null) {
                deliver(entry, new Event.Look(Set.of(Part.OOM)));
            }
        } else if (before.isRunning() && !entry.job.isRunning()) {
            entry.cpuTimer.stop();
            entry.forgetLauncher.run();
            entry.forgetLauncher = () -> {};
        }
        if (!entry.job.isLive()) {
            entry.reader.stopListening();
        }
    }

    private void setTimer(JobEntry entry, Event last) {
        Span wakeAt = entry.job.wakeAt();
        Span now = platform.now();
        if (!wakeAt.exceeds(now) && !(last instanceof Event.Wake)) {
            // Look again at once, without the timer, so that the second reading before a kill is not delayed.
            deliver(entry, entry.job.wake(now));
        } else if (!wakeAt.equals(entry.wakeAt)) {
            entry.wakeAt = wakeAt;
            entry.timer.setIn(wakeAt.minus(now));
        }
    }

    JobEntry add(Job job) {
        JobEntry entry = new JobEntry(job, platform, kernel, steps, this::deliver);
        table.add(entry);
        cpus.note(null, job);
        return entry;
    }

    /** A job that an earlier agent left, and its first event. */
    record Found(Job job, Event.TakenOver event) {}

    /** Takes over the jobs, oldest first. */
    void takeOver(List<Found> jobs) {
        // No job is moved to other CPUs until all are in the table, because the CPUs of those still missing would look
        // free.
        holdingMoves = true;
        Map<JobEntry, Event> entries = new LinkedHashMap<>();
        for (Found found : jobs) {
            relieve(found.job.facts().key());
            effects.takenOver(found.job.facts().key());
            entries.put(add(found.job), found.event);
        }
        entries.forEach(this::deliver);
        holdingMoves = false;
        repair();
    }

    /** Removes the job's stand-in, if it has one. */
    void relieve(JobKey key) {
        table.find(key).ifPresent(standIn -> apply(standIn, new Event.Relieved()));
    }

    /** Saves the figures that the next agent might not find in the kernel: those of schedulers' jobs. */
    public void prepareToLeave() {
        table.scheduled().stream()
                .filter(entry -> entry.job.isRunning())
                .forEach(entry -> deliver(entry, new Event.Leaving()));
    }

    private void rebalanceIfThereIsRoom() {
        if (cpus.hasRoom()) {
            rebalance();
        }
    }

    @CanIgnoreReturnValue
    private Set<JobKey> rebalance() {
        Map<JobKey, CpuSet> moves = cpus.moves();
        moves.forEach((key, to) -> table.find(key).ifPresent(entry -> step(entry, new Event.Rebind(to, false))));
        runSequels();
        return moves.keySet();
    }

    /** Puts every job back on its CPUs, or on others where those are gone. */
    public void repair() {
        Set<JobKey> moved = rebalance();
        List<JobEntry> displaced = new ArrayList<>();
        for (JobEntry entry : table.all()) {
            Job job = entry.job;
            KernelLimits inForce =
                    job.cpus() == null ? null : look(entry, Set.of(Part.LIMITS)).inForce();
            if (job.cpus() == null) {
                deliver(entry, new Event.Rebind(null, false));
            } else if (moved.contains(job.facts().key())
                    || inForce == null
                    || !job.cpus().equals(inForce.cpus())) {
                displaced.add(entry);
            }
        }
        Runnable gather = () -> displaced.forEach(entry -> deliver(entry, new Event.Rebind(entry.job.cpus(), true)));
        gather.run();
        platform.timer(gather).setIn(displaced.isEmpty() ? Span.UNLIMITED : HOTPLUG_SETTLES);
    }

    /** The listener runs after each step of a job that is at work. */
    void whenAJobWorks(Runnable listener) {
        onWork = listener;
    }

    /** How many OOM kills the jobs have counted since this agent took them over. */
    long oomKillsCounted() {
        return oomKillsCounted;
    }

    /** Zero while there is a job. */
    public Span emptyFor() {
        return table.isEmpty() ? platform.now().minus(lastRemoval) : Span.ZERO;
    }

    /** Whether a job is half-way through its start, its end or a save. */
    public boolean isBusy() {
        return table.jobs()
                .anyMatch(job -> job.isRunning()
                        ? job.agenda().awaits(Task.SAVE)
                        : !job.is(Job.Mark.STUCK) && !job.agenda().tasks().isEmpty());
    }
}
