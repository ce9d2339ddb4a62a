package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.linux.OomReports;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Sighting;
import org.jspecify.annotations.Nullable;

/** The truth about what has happened in one job's cgroups in the model kernel. */
abstract class CgroupTruth {
    /** A part of the job that counts its own OOM kills: a step, or a cgroup that the job has made. */
    static final class Nested {
        final boolean tighter;
        boolean exists = true;
        boolean ranOut;
        long kills;

        Nested(boolean tighter) {
            this.tighter = tighter;
        }
    }

    final List<Nested> nested = new ArrayList<>();
    final CgroupName name;
    final List<ModelProcess> members = new ArrayList<>();
    final List<ModelOomWatch> listeners = new ArrayList<>();
    final List<Sighting> victims = new ArrayList<>();

    /** Why the kernel has killed in it, or has run it out of its own memory. */
    final Set<Reason> shortages = EnumSet.noneOf(Reason.class);

    final World world;
    final ModelKernel kernel;
    boolean exists;
    boolean peakedAtLimit;
    boolean frozen;
    Span frozenAt = Span.UNLIMITED;
    Span thawedAt = Span.UNLIMITED;
    boolean evicted;
    List<Gpu> denied = List.of();
    CpuSet cpus = ModelKernel.CPUS;
    Size memory = Size.UNLIMITED;

    /** Hears of each SIGKILL from the agent that finds a process. */
    Runnable onKill = () -> {};

    /** Hears of each SIGKILL that finds only processes which were killed before, and have yet to die. */
    Runnable onKillOfTheDying = () -> {};

    Runnable onSoftSignal = () -> {};
    Runnable onBurn = () -> {};
    Consumer<Signal> onSignal = signal -> {};

    /** Whether {@link #usedInTheLast} will be asked, which costs time. */
    boolean keepsHistory;

    Span movedDataAt = Span.ZERO;
    Size data = Size.ZERO;
    private final NavigableMap<Span, Span> usedAt = new TreeMap<>();

    /** When a process last left it. */
    Span emptiedAt = Span.ZERO;

    /** Its CPU time at the first SIGKILL, which a process may outlive. */
    Span usedAtKill = Span.UNLIMITED;

    boolean gateIsShut;
    long ownHits;
    long oomKills;

    boolean killsAsAGroup;
    boolean changedFromOutside;
    Size peak = Size.ZERO;
    Size peakOfCounter = Size.ZERO;

    /** The most that its processes have held at once, which is its peak without the file cache. */
    Size needed = Size.ZERO;

    Size cache = Size.ZERO;
    Size faulted = Size.ZERO;

    /** When the kernel first killed in it for the job's, the pool's or the host's memory. */
    Span firstVictimAt = Span.UNLIMITED;

    boolean hasHadANestedVictim;
    private @Nullable Nested top;
    boolean stopped;
    private Span frozenFor = Span.ZERO;
    private Span used = Span.ZERO;
    private Span countedAt = Span.ZERO;

    CgroupTruth(World world, ModelKernel kernel, CgroupName name) {
        this.world = world;
        this.kernel = kernel;
        this.name = name;
    }

    Span used() {
        used = used.plus(world.now().minus(countedAt).times(busyCpus()));
        frozenFor = frozenFor.plus(frozen ? world.now().minus(countedAt) : Span.ZERO);
        countedAt = world.now();
        if (keepsHistory) {
            usedAt.put(countedAt, used);
        }
        return used;
    }

    /** Even a process that only sleeps has run for a moment. */
    void chargeForEntry() {
        used = used().plus(new Span(1000));
    }

    boolean hasHadAVictim() {
        return !firstVictimAt.isUnlimited();
    }

    Nested nest(boolean tighter) {
        Nested part = new Nested(tighter);
        nested.add(part);
        return part;
    }

    /** Each process faults in a mebibyte, and reads a file of a few. */
    void noteArrival() {
        Size held = Size.mebibytes(members.size());
        faulted = faulted.plus(Size.mebibytes(1));
        // The kernel drops cache to make room, so cache can hide a process that comes and goes.
        cache = Comparators.min(cache.plus(Size.mebibytes(3)), Size.mebibytes(6).minus(held));
        needed = Comparators.max(needed, held);
        peakOfCounter = Comparators.max(peakOfCounter, held.plus(cache));
        peak = Comparators.max(peak, peakOfCounter);
    }

    /** The job's other processes read on, into the room that one has left. */
    void fillWithCache() {
        cache = peakOfCounter.minus(Size.mebibytes(members.size()));
    }

    boolean isReadable() {
        return exists;
    }

    /** The members that the agent can list and signal. */
    List<ModelProcess> visible() {
        return List.copyOf(members);
    }

    boolean holdsOffKills() {
        return false;
    }

    Span ownCounter() {
        return used();
    }

    int busyCpus() {
        int burning = 0;
        for (ModelProcess process : members) {
            burning += process.burns ? 1 : 0;
        }
        // Bound by affinity alone, every job widens it.
        return frozen || stopped ? 0 : Math.min(burning, (kernel.confinesCpus() ? cpus : ModelKernel.CPUS).size());
    }

    void halt(boolean freeze, boolean stop) {
        used();
        frozenAt = freeze && !frozen ? world.now() : frozenAt;
        thawedAt = freeze ? Span.UNLIMITED : frozen ? world.now() : thawedAt;
        frozen = freeze;
        stopped = stop;
        onBurn.run();
    }

    Span frozenFor() {
        used();
        return frozenFor;
    }

    /**
     * The kernel tells of a limit first, and picks its victim a little later. Null is the limit of the victim's part.
     */
    void runOut(@Nullable Reason whose, ModelProcess victim) {
        world.note("%s: %s", name.id(), whose == null ? "a nested limit" : whose.word());
        if (whose == Reason.MEMORY_LIMIT) {
            shortages.add(whose);
            peakedAtLimit = true;
            ownHits++;
            List.copyOf(listeners).forEach(ModelOomWatch::ring);
        }
        world.after(world.millis(1, 30), () -> {
            if (members.contains(victim) && !victim.doomed) {
                top = top == null && victim.part == null ? nest(false) : top;
                Nested part = victim.part == null ? top : victim.part;
                part.kills++;
                part.ranOut |= whose == null;
                hasHadANestedVictim |= whose == null;
                if (whose != null) {
                    shortages.add(whose);
                    firstVictimAt = Comparators.min(firstVictimAt, world.now());
                }
                oomKills++;
                victims.add(sight(victim));
                (killsAsAGroup && whose != null ? List.copyOf(members) : List.of(victim))
                        .forEach(process -> process.kill());
                if (world.v2) {
                    List.copyOf(listeners).forEach(ModelOomWatch::wake);
                }
                kernel.onOomKill.accept(new OomReports.Hint(
                        world.chance(0.5) ? "/jobs/" + name : null, whose == Reason.HOST_OUT_OF_MEMORY));
            }
        });
    }

    /** Its processes wake for a moment, and move so much data. */
    void twitch(Size moved) {
        if (!members.isEmpty() && !frozen && !stopped) {
            chargeForEntry();
            data = data.plus(moved);
            movedDataAt = moved.exceeds(Size.mebibytes(1)) ? world.now() : movedDataAt;
        }
    }

    /** The CPU time that it has used in that much time up to now. */
    Span usedInTheLast(Span time) {
        Span total = used();
        Span from = world.now().minus(time);
        Map.Entry<Span, Span> before = usedAt.floorEntry(from);
        Map.Entry<Span, Span> after = usedAt.higherEntry(from);
        if (before == null) {
            return total;
        }
        double share = from.minus(before.getKey()).toSeconds()
                / after.getKey().minus(before.getKey()).toSeconds();
        return total.minus(before.getValue()).minus(new Span((long)
                (share * after.getValue().minus(before.getValue()).nanos())));
    }

    /** Each job runs a program of its own. */
    Sighting sight(ModelProcess process) {
        return new Sighting(
                new ProcessUse(process.identity.pid(), name.key().hex(), Size.mebibytes(60), used()),
                name.key().hex(),
                world.now());
    }
}
