package org.cgwarden.supervisor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.Effect;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.Lifecycle;
import org.cgwarden.lifecycle.Snapshot;
import org.cgwarden.lifecycle.Snapshot.Part;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.KernelLimits;
import org.cgwarden.model.Span;

/** The only caller of {@link Lifecycle#step}: it looks, steps, and runs the effects. Only the event thread calls it. */
@Singleton
public final class Supervisor {
    /** On cgroup v1 the kernel moves processes out of an emptied cpuset a little after it tells of the CPU. */
    private static final Span HOTPLUG_SETTLES = Span.millis(300);

    private final Platform platform;
    private final Kernel kernel;
    private final JobTable table;
    private final CpuLedger cpus;
    private final EffectRunner effects;
    private final Provider<Settings> settings;
    private boolean holdingMoves;
    private long oomKillsCounted;
    private Span lastRemoval;

    @Inject
    public Supervisor(
            Platform platform,
            Kernel kernel,
            JobTable table,
            CpuLedger cpus,
            EffectRunner effects,
            Provider<Settings> settings) {
        this.platform = platform;
        this.kernel = kernel;
        this.table = table;
        this.cpus = cpus;
        this.effects = effects;
        this.settings = settings;
        lastRemoval = platform.now();
    }

    /** Returns the job as that one step has left it. Further steps may have followed. */
    @CanIgnoreReturnValue
    Job apply(Entry entry, Event event) {
        if (entry.job.state() == Job.State.PREPARING && event instanceof Event.Done && !entry.wanted.getAsBoolean()) {
            apply(entry, new Event.Withdrawn());
        }
        Job before = entry.job;
        if (before.state() == Job.State.GONE) {
            return before;
        }
        Snapshot seen = look(entry, event.parts(before));
        Lifecycle.Step step = Lifecycle.step(before, event, seen);
        entry.job = step.job();
        oomKillsCounted +=
                event instanceof Event.Adopted ? 0 : Math.max(0, step.job().oomKills() - before.oomKills());
        boolean moved = cpus.note(before, step.job());
        runEffectsAndAnswer(entry, step);
        boolean began = step.job().isRunning() && (!before.isRunning() || event instanceof Event.Adopted);
        if (began && entry.job.isRunning()) {
            beginToWatch(entry);
        }
        standDown(entry, before);
        setTimer(entry, event);
        if ((moved || began) && !holdingMoves && cpus.hasRoom()) {
            rebalance();
        }
        return step.job();
    }

    private void runEffectsAndAnswer(Entry entry, Lifecycle.Step step) {
        List<Effect> forOtherThreads = new ArrayList<>();
        for (Effect effect : step.effects()) {
            if (effect instanceof Effect.Begin || effect instanceof Effect.Log) {
                forOtherThreads.add(effect);
            } else {
                effects.run(effect, step.job(), entry, result -> apply(entry, result));
            }
        }
        // A caller goes on while those are woken. An answer may lead to further steps, which may end the job.
        entry.answerWaiters();
        forOtherThreads.forEach(effect -> effects.run(effect, step.job(), entry, result -> apply(entry, result)));
    }

    Snapshot look(Entry entry, Set<Part> parts) {
        Kernel.Machine machine = kernel.machine();
        Span abandonAfter = settings.get().agent().abandonAfter();
        return entry.probe.look(
                entry.job,
                parts,
                new Snapshot.Node(
                        machine.online(),
                        machine.allocator().usable(),
                        abandonAfter,
                        table.size(),
                        kernel.confinesCpus()));
    }

    private void beginToWatch(Entry entry) {
        entry.wanted = () -> true;
        for (Command command : entry.job.commands().values()) {
            if (command.ownsJob()) {
                entry.forgetLauncher =
                        kernel.watchExit(command.launcher(), () -> apply(entry, new Event.Look(Part.ALL)));
            }
        }
        if (entry.probe.watch() == null) {
            apply(entry, new Event.Look(Set.of(Part.OOM)));
        }
    }

    private void standDown(Entry entry, Job before) {
        if (before.isRunning() && !entry.job.isRunning()) {
            entry.cpuTimer.stop();
            entry.forgetLauncher.run();
        }
        if (!entry.job.isLive()) {
            entry.probe.stopListening();
        }
        if (entry.job.state() == Job.State.GONE) {
            remove(entry);
        }
    }

    private void setTimer(Entry entry, Event last) {
        Span wakeAt = entry.job.agenda().wakeAt();
        Span now = platform.now();
        if (!wakeAt.exceeds(now) && !(last instanceof Event.Wake)) {
            // The second reading before a kill waits for nothing else.
            apply(entry, entry.job.agenda().wake(now));
        } else if (!wakeAt.equals(entry.wakeAt)) {
            entry.wakeAt = wakeAt;
            entry.timer.setIn(wakeAt.minus(now));
        }
    }

    Entry add(Job job) {
        Entry entry = new Entry(job, platform, kernel, this::apply);
        table.add(entry);
        cpus.note(null, job);
        return entry;
    }

    private void remove(Entry entry) {
        table.remove(entry);
        effects.forget(entry.job.facts().key());
        lastRemoval = platform.now();
    }

    /** Takes over the jobs, oldest first, or gives a salvaged one its real state. */
    void adopt(Map<Job, Event.Adopted> jobs) {
        // An end moves other jobs to the CPUs that look free.
        holdingMoves = true;
        Map<Entry, Event> entries = new LinkedHashMap<>();
        jobs.forEach((job, event) -> {
            table.find(job.facts().key()).ifPresent(salvaged -> apply(salvaged, new Event.Replaced()));
            effects.adopted(job.facts().key());
            entries.put(add(job), event);
        });
        entries.forEach(this::apply);
        holdingMoves = false;
        repair();
    }

    private Set<JobKey> rebalance() {
        Map<JobKey, CpuSet> moves = cpus.moves();
        holdingMoves = true;
        try {
            moves.forEach((key, to) -> table.find(key).ifPresent(entry -> apply(entry, new Event.Rebind(to, false))));
        } finally {
            holdingMoves = false;
        }
        return moves.keySet();
    }

    /** Puts every job back on its CPUs, or on others where those are gone. */
    public void repair() {
        Set<JobKey> moved = rebalance();
        List<Entry> displaced = new ArrayList<>();
        for (Entry entry : table.all()) {
            Job job = entry.job;
            KernelLimits inForce =
                    job.cpus() == null ? null : look(entry, Set.of(Part.LIMITS)).inForce();
            if (job.cpus() == null) {
                apply(entry, new Event.Rebind(null, false));
            } else if (moved.contains(job.facts().key())
                    || inForce == null
                    || !job.cpus().equals(inForce.cpus())) {
                displaced.add(entry);
            }
        }
        Runnable gather = () -> displaced.forEach(entry -> apply(entry, new Event.Rebind(entry.job.cpus(), true)));
        gather.run();
        platform.timer(gather).setIn(displaced.isEmpty() ? Span.UNLIMITED : HOTPLUG_SETTLES);
    }

    /** How many OOM kills the jobs have counted since this agent took them over. */
    long oomKillsCounted() {
        return oomKillsCounted;
    }

    /** Zero while there is a job. */
    public Span emptyFor() {
        return table.isEmpty() ? platform.now().minus(lastRemoval) : Span.ZERO;
    }

    /** Whether a job is half-way through its start or its end. */
    public boolean isBusy() {
        return table.jobs()
                .anyMatch(job -> !job.isRunning()
                        && !job.is(Job.Mark.STUCK)
                        && !job.agenda().tasks().isEmpty());
    }
}
