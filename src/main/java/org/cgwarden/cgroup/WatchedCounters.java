package org.cgwarden.cgroup;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.observe.Snapshot;

/**
 * The counters of a job that lives in its scheduler's cgroups. A process that joined before the scheduler's first step
 * stays in the job's own cgroups, and is counted too.
 *
 * @param theirs reads the scheduler's cgroups, and the job's own in the hierarchies where the scheduler has none
 */
public record WatchedCounters(CgroupCounters own, CgroupCounters theirs, CgroupPaths foreign)
        implements CgroupCounters {
    @Override
    public Optional<Span> cpuTime() {
        return own.cpuTime();
    }

    @Override
    public Snapshot.SchedulersCgroups schedulersCgroups() {
        long generation = generationOf(foreign);
        Optional<Span> cpu = foreign.has(Controller.CPUACCT) ? theirs.cpuTime() : Optional.of(Span.ZERO);
        // The scheduler may have replaced the cgroup meanwhile. Trust the counter only if the inode is the same.
        long after = generationOf(foreign);
        if (after != 0 && (after != generation || cpu.isEmpty())) {
            throw new SystemError(
                    "cannot read the CPU time of " + foreign.distinct().get(0), SystemError.EIO);
        }
        return after == 0
                ? Snapshot.SchedulersCgroups.NONE
                : new Snapshot.SchedulersCgroups(generation, cpu.orElseThrow());
    }

    /** The inode number of the job's cgroup, which is new each time the cgroup is made. Zero if the cgroup is gone. */
    public static long generationOf(CgroupPaths job) {
        Optional<Path> directory = job.find(Controller.CPUACCT)
                .or(() -> job.find(Controller.MEMORY))
                .or(() -> job.distinct().stream().findFirst());
        try {
            return directory.isEmpty() ? 0 : (Long) Files.getAttribute(directory.get(), "unix:ino");
        } catch (NoSuchFileException gone) {
            return 0;
        } catch (IOException failed) {
            throw new SystemError("cannot look at " + FileFaults.withFile(failed), SystemError.EIO);
        }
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

    /** A CPU alarm counts in one cgroup only, so a job with processes in two cgroups gets none. */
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
