package org.cgwarden.simulation;

import com.google.common.collect.Maps;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Nested;

/**
 * The cgroups of a job that Slurm keeps in its own. Slurm makes them for a step if there are none, and removes them
 * with the last step. The agent sees them only once it has found them, or a process has shown it where they are.
 */
final class WatchedCgroup extends ModelCgroup {
    static final String FIRST = "0";
    private static final Span AT_ONCE = Span.millis(10);

    final CgroupPaths paths;

    /** By name, those that have a cgroup. */
    final Map<String, Nested> steps = new LinkedHashMap<>();

    /** The tasks that have become their programs. */
    final Set<ModelProcess> programs = new HashSet<>();

    /** The processes that are in the job's own cgroups too, as on v1. */
    final Set<ModelProcess> attached = new HashSet<>();

    @Nullable
    ModelStepWatch stepWatch;

    /** Whether a worker has just found the cgroups, and is about to act on them before the job has heard of that. */
    boolean justFound;

    boolean located;
    boolean frozenByScheduler;
    long generation;
    private long generations;

    /** Whether a step went, with its count, in the moment after the first OOM kill. Only a last hook prevents that. */
    boolean lostItsVictimAtOnce;

    /**
     * Whether the job's own limit ran out in cgroups that are gone, in which the kernel can pick no victim any more.
     */
    boolean ranOutInEarlierCgroups;

    private Span usedBefore = Span.ZERO;

    WatchedCgroup(World world, ModelKernel kernel, CgroupName name) {
        super(world, kernel, name);
        Path job = Path.of("/slurm/job_" + name.id());
        paths = new CgroupPaths(Maps.asMap(
                world.v2
                        ? EnumSet.allOf(Controller.class)
                        : Set.of(Controller.MEMORY, Controller.CPUACCT, Controller.FREEZER),
                any -> job));
        killsAsAGroup = false;
    }

    Nested makeStep(String step, boolean tighter) {
        if (generation == 0) {
            generation = ++generations;
            usedBefore = used();
            world.note("Slurm makes the cgroups of %s", name.id());
        }
        steps.put(step, nest(tighter));
        heard(watch -> watch.made(step));
        return steps.get(step);
    }

    void heard(Consumer<ModelStepWatch> news) {
        Optional.ofNullable(stepWatch).ifPresent(news);
    }

    void removeStep(String step) {
        lostItsVictimAtOnce |= hasHadAVictim() && firstVictimAt.plus(AT_ONCE).exceeds(world.now());
        steps.remove(step).exists = false;
        heard(watch -> watch.removed(step, steps.isEmpty()));
        if (steps.isEmpty()) {
            world.note("Slurm removes the cgroups of %s", name.id());
            generation = 0;
            nested.clear();
            listeners.forEach(ModelOomWatch::cutOff);
            ranOutInEarlierCgroups |= ownHits > 0;
            ownHits = 0;
            peakedAtLimit = false;
            peakOfCounter = Size.ZERO;
            cache = Size.ZERO;
            faulted = Size.ZERO;
        }
    }

    /** On v1 a frozen process does not die before it is thawed. */
    void suspend(boolean on) {
        frozenByScheduler = on;
        if (!on) {
            List.copyOf(members).stream()
                    .filter(process -> process.doomed)
                    .forEach(process -> process.exit(ModelProcess.SIGKILL));
        }
    }

    @Override
    boolean isReadable() {
        return located && generation != 0;
    }

    @Override
    List<ModelProcess> visible() {
        return located ? List.copyOf(members) : List.of();
    }

    @Override
    boolean holdsOffKills() {
        return frozenByScheduler && !world.v2;
    }

    @Override
    public boolean isUnkillable() {
        world.call();
        return located && holdsOffKills();
    }

    @Override
    public void create(OnOom onOom) {
        super.create(OnOom.PROCESS);
    }

    @Override
    public boolean remove() {
        world.call();
        exists &= !world.v2 && members.stream().anyMatch(attached::contains);
        return !exists;
    }

    @Override
    public boolean evict(Predicate<Pid> wanted) {
        world.call();
        evicted |= !members.isEmpty();
        attached.clear();

        return true;
    }

    @Override
    public CgroupPaths foreign() {
        return located ? paths : CgroupPaths.NONE;
    }

    /** The cgroups as that worker sees them. */
    ModelCgroup asFound(ModelKernel kernel) {
        justFound = false;
        WatchedCgroup real = this;
        return new ModelCgroup(world, kernel, name) {
            @Override
            public Span adopt() {
                world.call();
                attached.addAll(real.members);
                return Span.ZERO;
            }

            @Override
            public void killAll() {
                world.call();
                if (real.members.stream().anyMatch(process -> !process.doomed)) {
                    real.onKill.run();
                }
                List.copyOf(real.members).forEach(ModelProcess::kill);
            }
        };
    }

    @Override
    Span ownCounter() {
        return Span.ZERO;
    }

    @Override
    public Snapshot.SchedulersCgroups schedulersCgroups() {
        world.call();
        return isReadable()
                ? new Snapshot.SchedulersCgroups(generation, used().minus(usedBefore))
                : Snapshot.SchedulersCgroups.NONE;
    }
}
