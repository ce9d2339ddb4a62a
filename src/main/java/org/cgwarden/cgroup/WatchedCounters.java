package org.cgwarden.cgroup;

import java.nio.file.Path;
import java.util.Optional;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Controller;
import org.cgwarden.model.CounterSample;
import org.cgwarden.model.KernelLimits;
import org.cgwarden.model.Span;

/**
 * The counters of a job that lives in its scheduler's cgroups. A process that joined before the scheduler's first step
 * stays in the job's own, and counts too.
 *
 * @param theirs reads the scheduler's cgroups, and the job's own in the hierarchies where it has none
 */
public record WatchedCounters(CgroupCounters own, CgroupCounters theirs, CgroupPaths foreign)
        implements CgroupCounters {
    @Override
    public Optional<Span> cpuTime() {
        return own.cpuTime();
    }

    @Override
    public Optional<Span> foreignCpuTime() {
        return foreign.has(Controller.CPUACCT) ? theirs.cpuTime() : Optional.of(Span.ZERO);
    }

    @Override
    public CounterSample sample() {
        return foreign.has(Controller.MEMORY) && hasOwnProcesses()
                ? theirs.sample().plusMemoryOf(own.sample())
                : theirs.sample();
    }

    @Override
    public KernelLimits inForce() {
        return theirs.inForce();
    }

    /** An alarm counts in one cgroup. */
    @Override
    public Optional<Path> perfDirectory() {
        return theirs.perfDirectory()
                .filter(directory -> !hasOwnProcesses() || own.perfDirectory().equals(Optional.of(directory)));
    }

    @Override
    public OomWatch watchOom(EventLoop loop, Runnable handler) {
        return theirs.watchOom(loop, handler);
    }

    private boolean hasOwnProcesses() {
        return own.cpuTime().filter(time -> time.nanos() > 0).isPresent();
    }
}
