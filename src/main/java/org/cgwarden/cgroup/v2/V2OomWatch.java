package org.cgwarden.cgroup.v2;

import com.google.common.collect.Iterables;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.OomEvidence;
import org.jspecify.annotations.Nullable;

/**
 * Listens on a job's memory.events. {@code oom} rises in the cgroup whose limit was reached, and {@code oom_kill} in
 * the victim's cgroup. Both counts last as long as the cgroup.
 */
final class V2OomWatch implements OomWatch {
    private final @Nullable EventFile events;
    private final Path job;
    private final boolean steps;
    private final Map<Path, Long> ownByStep = new HashMap<>();

    /**
     * Whether the kernel has memory.events.local. Linux before 5.2 lacks that file, and its memory.events counts only
     * the cgroup's own events.
     */
    private final boolean hasLocalCounts;

    private long ownInJob;
    private final AncestorOomWatch pools;
    private final CounterWatch ownShortages = new CounterWatch(0);
    private final CounterWatch nestedShortages = new CounterWatch(0);
    private final Span since = Span.sinceBoot();
    private List<AncestorOomWatch.Pool> enclosing;

    V2OomWatch(Path job, boolean steps, AncestorOomWatch pools, EventLoop loop, Runnable handler) {
        this.pools = pools;
        this.job = job;
        this.steps = steps;
        hasLocalCounts = shortagesOf(job).isPresent();
        enclosing = pools.above(job, loop);
        try {
            events = EventFile.open(job.resolve("memory.events")).orElse(null);
        } catch (SystemError refused) {
            pools.release(enclosing);
            throw refused;
        }
        if (events != null) {
            events.listen(loop, handler);
        }
    }

    @Override
    public synchronized OomEvidence read() {
        Map<String, Long> counters = events == null ? Map.of() : events.read();
        long all = counters.getOrDefault("oom", 0L);
        // The kernel raises the local count first. Read it second, and the job's own limit never looks like a nested
        // one.
        long own = all == 0 ? 0 : ownInJob(all) + ownInSteps();
        Long kills = counters.get("oom_kill");
        List<AncestorOomWatch.Pool> suspects = kills != null && kills > 0 ? enclosing : List.of();
        Span poolAt = null;
        for (AncestorOomWatch.Pool pool : suspects) {
            poolAt = Span.later(poolAt, pool.ranShortAt());
        }
        // The counters say whose limit it was, so nothing is guessed from the peaks.
        return new OomEvidence(
                ownShortages.note(own),
                poolAt != null && poolAt.exceeds(since) ? poolAt : null,
                nestedShortages.note(all - own),
                kills,
                false,
                suspects.stream().anyMatch(AncestorOomWatch.Pool::everRanShort));
    }

    /** Keeps the last count once the cgroup is gone, so that a step's limit is not then taken for the job's. */
    private long ownInJob(long all) {
        ownInJob = hasLocalCounts ? shortagesOf(job).orElse(ownInJob) : all;
        return ownInJob;
    }

    /** Slurm limits each step too. A step's limit counts as the job's own, unless it is lower than the job's. */
    private long ownInSteps() {
        if (steps) {
            Size jobs = new V2Memory(job).limitInForce().orElse(Size.UNLIMITED);
            for (Path step : Iterables.skip(KernelFiles.tree(job), 1)) {
                if (new V2Memory(step)
                        .limitInForce()
                        .filter(limit -> !jobs.exceeds(limit))
                        .isPresent()) {
                    // Remember each step's count, because it is lost when the step's cgroup is removed.
                    shortagesOf(step).ifPresent(count -> ownByStep.put(step, count));
                }
            }
        }
        return ownByStep.values().stream().mapToLong(Long::longValue).sum();
    }

    private static Optional<Long> shortagesOf(Path cgroup) {
        return Optional.ofNullable(
                KernelFiles.table(cgroup.resolve("memory.events.local")).get("oom"));
    }

    @Override
    public synchronized void close() {
        if (events != null) {
            events.close();
        }
        pools.release(enclosing);
        enclosing = List.of();
    }
}
