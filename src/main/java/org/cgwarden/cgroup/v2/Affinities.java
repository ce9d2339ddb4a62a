package org.cgwarden.cgroup.v2;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Pid;

/** Binds jobs where there is no cpuset. Unlike a cpuset, an affinity belongs to a thread, which may change it. */
final class Affinities {
    /** A thread that is created during one pass may inherit its parent's old CPUs, so there are several passes. */
    private static final int PASSES = 3;

    private final Map<Path, CpuSet> byJob = new HashMap<>();

    synchronized void bind(Path job, CpuSet cpus, Supplier<Set<Pid>> threads) {
        byJob.put(job, cpus);
        Set<Pid> done = new HashSet<>();
        for (int pass = 0; pass < PASSES; pass++) {
            for (Pid thread : threads.get()) {
                if (done.add(thread)) {
                    ProcessTable.setThreadsAffinity(thread, cpus);
                }
            }
        }
    }

    /** Binds a process that has just joined. The lock keeps it from missing a move of its job to other CPUs. */
    synchronized void admit(Path job, Pid process) {
        CpuSet cpus = byJob.get(job);
        if (cpus != null) {
            ProcessTable.setAffinity(process, cpus);
        }
    }

    /** Unbinds a process that leaves the job. */
    synchronized void dismiss(Path job, Pid process) {
        if (byJob.containsKey(job)) {
            ProcessTable.clearAffinity(process);
        }
    }

    synchronized void forget(Path job) {
        byJob.remove(job);
    }
}
