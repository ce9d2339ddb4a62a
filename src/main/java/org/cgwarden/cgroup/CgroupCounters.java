package org.cgwarden.cgroup;

import java.nio.file.Path;
import java.util.Optional;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.model.Span;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.observe.Snapshot;

/** What the kernel says of a job. A figure is missing where it has no such counter, that does not parse, or the cgroup is gone. */
public interface CgroupCounters {
    /** Of the job's own cgroup. */
    Optional<Span> cpuTime();

    default Snapshot.SchedulersCgroups schedulersCgroups() {
        return Snapshot.SchedulersCgroups.NONE;
    }

    CounterSample sample();

    KernelLimits inForce();

    /** The directory on which a perf event can count the job. */
    Optional<Path> perfDirectory();

    /** Starts to listen. The handler runs on the loop. */
    OomWatch watchOom(EventLoop loop, Runnable handler);
}
