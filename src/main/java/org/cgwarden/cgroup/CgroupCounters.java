package org.cgwarden.cgroup;

import java.nio.file.Path;
import java.util.Optional;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.model.Span;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.observe.Snapshot;

/**
 * Reads a job's counters. A figure is missing if the kernel has no such counter, if its text does not parse, or if the
 * cgroup is gone.
 */
public interface CgroupCounters {
    /** The CPU time in the job's own cgroup, without that in its scheduler's cgroups. */
    Optional<Span> cpuTime();

    default Snapshot.SchedulersCgroups schedulersCgroups() {
        return Snapshot.SchedulersCgroups.NONE;
    }

    CounterSample sample();

    KernelLimits inForce();

    /** The directory on which a perf event can count the job. */
    Optional<Path> perfDirectory();

    /** Starts to listen for the job's memory running out. The handler runs on the event thread. */
    OomWatch watchOom(EventLoop loop, Runnable handler);
}
