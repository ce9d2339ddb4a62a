package org.cgwarden.simulation;

import com.google.common.collect.Maps;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.observe.Snapshot;
import org.junit.jupiter.api.Nested;

/**
 * The cgroups of a job that Slurm keeps in its own. Slurm makes them for a step if there are none, and removes them with
 * the last step. The agent sees them only once a process has shown it where they are.
 */
final class WatchedCgroup extends ModelCgroup {
    final CgroupPaths paths;

    /** The processes whose first hook the agent has served. On v1 it can list and kill no others. */
    final Set<ModelProcess> attached = new HashSet<>();

    boolean located;
    boolean frozenByScheduler;
    private long generation;
    private long generations;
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

    Nested makeStep(boolean tighter) {
        if (generation == 0) {
            generation = ++generations;
            usedBefore = used();
            world.note("Slurm makes the cgroups of %s", name.id());
        }
        return nest(tighter);
    }

    void removeStep(Nested step) {
        step.exists = false;
        if (nested.stream().noneMatch(other -> other.exists)) {
            world.note("Slurm removes the cgroups of %s", name.id());
            generation = 0;
            nested.clear();
            listeners.forEach(ModelOomWatch::cutOff);
            ownHits = 0;
            peakedAtLimit = false;
            peakOfCounter = Size.ZERO;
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
        return members.stream()
                .filter(process -> world.v2 ? located : attached.contains(process))
                .toList();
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
        exists &= !world.v2 && !visible().isEmpty();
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
