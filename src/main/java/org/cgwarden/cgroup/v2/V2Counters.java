package org.cgwarden.cgroup.v2;

import com.google.common.collect.Comparators;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.cgwarden.cgroup.CgroupCounters;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.MemoryStat;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;
import org.jspecify.annotations.Nullable;

/**
 * A job's counters on v2. {@code steps} means that the scheduler's steps lie beneath the job's cgroup, with limits that
 * count as the job's own.
 */
record V2Counters(Path directory, boolean steps, AncestorOomWatch ancestors) implements CgroupCounters {
    @Override
    public Optional<Span> cpuTime() {
        return Optional.ofNullable(
                        KernelFiles.table(directory.resolve("cpu.stat")).get("usage_usec"))
                .map(micros -> new Span(TimeUnit.MICROSECONDS.toNanos(micros)));
    }

    @Override
    public CounterSample sample() {
        Map<String, Long> micros = KernelFiles.table(directory.resolve("cpu.stat"));
        MemoryStat stat = MemoryStat.read(directory, "");
        Size swapPeak = size("memory.swap.peak");
        // Linux before 5.18 gives only the parts of the kernel's memory.
        Size kernel = Comparators.max(stat.sum("kernel"), stat.sum("kernel_stack", "pagetables", "percpu", "slab"))
                .plus(stat.sum("sock"));
        return new CounterSample(
                stat.sample(
                        directory.resolve("memory.current"),
                        kernel,
                        "anon",
                        "file",
                        "shmem",
                        "file_dirty",
                        "file_writeback"),
                size("memory.peak"),
                CgroupDirectories.share(micros.get("user_usec"), micros.get("system_usec")),
                CgroupDirectories.refusedForks(directory),
                swapPeak == null ? size("memory.swap.current") : swapPeak,
                stat.waitCounters(directory));
    }

    @Override
    public KernelLimits inForce() {
        return new KernelLimits(
                CgroupDirectories.list(directory.resolve("cpuset.cpus.effective")),
                new V2Memory(directory).limitInForce().orElse(null),
                steps ? size("memory.swap.max") : null,
                CgroupDirectories.pidsLimit(directory));
    }

    @Override
    public Optional<Path> perfDirectory() {
        return Optional.of(directory);
    }

    @Override
    public OomWatch watchOom(EventLoop loop, Runnable handler) {
        return new V2OomWatch(directory, steps, ancestors, loop, handler);
    }

    private @Nullable Size size(String file) {
        return KernelFiles.size(directory.resolve(file)).orElse(null);
    }
}
