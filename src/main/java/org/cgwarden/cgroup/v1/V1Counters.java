package org.cgwarden.cgroup.v1;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.cgroup.CgroupCounters;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.MemoryStat;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;

/**
 * A job's counters on v1. {@code steps} means that the scheduler's steps lie beneath the job's cgroup, with limits that
 * count as the job's own.
 */
record V1Counters(Mounts mounts, CgroupPaths paths, boolean steps) implements CgroupCounters {
    @Override
    public Optional<Span> cpuTime() {
        return KernelFiles.number(paths.of(Controller.CPUACCT).resolve("cpuacct.usage"))
                .map(Span::new);
    }

    @Override
    public CounterSample sample() {
        Map<String, Long> ticks = KernelFiles.table(paths.of(Controller.CPUACCT).resolve("cpuacct.stat"));
        MemoryStat stat = MemoryStat.read(memory().directory(), "total_");
        Size peak = memory().peak().orElse(null);
        return new CounterSample(
                stat.sample(
                        memory().directory().resolve("memory.usage_in_bytes"),
                        memory().kernel(),
                        "rss",
                        "cache",
                        "shmem",
                        "dirty",
                        "writeback"),
                peak,
                CgroupDirectories.share(ticks.get("user"), ticks.get("system")),
                CgroupDirectories.refusedForks(paths.of(Controller.PIDS)),
                memory().swapPeak(stat, peak),
                stat.waitCounters(paths.find(Controller.UNIFIED).orElse(null)));
    }

    @Override
    public KernelLimits inForce() {
        Size alone = memory().limit(V1Memory.LIMIT).orElse(null);
        Size both = steps ? memory().limit(V1Memory.LIMIT_WITH_SWAP).orElse(null) : null;
        return new KernelLimits(
                CgroupDirectories.list(paths.of(Controller.CPUSET).resolve("cpuset.effective_cpus")),
                alone,
                alone == null || both == null || both.isUnlimited()
                        ? null
                        : new Size(Math.max(0, both.bytes() - alone.bytes())),
                CgroupDirectories.pidsLimit(paths.of(Controller.PIDS)));
    }

    @Override
    public Optional<Path> perfDirectory() {
        return paths.find(
                mounts.controllers().contains(Controller.PERF_EVENT) ? Controller.PERF_EVENT : Controller.UNIFIED);
    }

    @Override
    public OomWatch watchOom(EventLoop loop, Runnable handler) {
        return new V1OomWatch(memory(), steps, loop, handler);
    }

    private V1Memory memory() {
        return new V1Memory(paths.of(Controller.MEMORY));
    }
}
