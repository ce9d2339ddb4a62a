package org.cgwarden.cgroup.v2;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.OomEvidence;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** On v2, {@code oom} rises in the cgroup whose limit ran out and {@code oom_kill} in the victim's, and both last. */
final class V2OomWatch implements OomWatch {
    private final @Nullable EventFile events;
    private final @Nullable Path localEvents;
    private final AncestorOomWatch pools;
    private final CounterWatch ownShortages = new CounterWatch(0);
    private final CounterWatch nestedShortages = new CounterWatch(0);
    private final Span since = Span.sinceBoot();
    private List<AncestorOomWatch.Pool> enclosing;

    V2OomWatch(Path job, boolean steps, AncestorOomWatch pools, EventLoop loop, Runnable handler) {
        this.pools = pools;
        // Slurm limits each step too, so in a watched job a nested limit is the job's own.
        localEvents = steps ? null : job.resolve("memory.events.local");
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
        // The kernel counts locally first, so in this order no shortage of the job's own looks like a nested one.
        long own = all == 0 || localEvents == null
                ? all
                : KernelFiles.table(localEvents).getOrDefault("oom", all);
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

    @Override
    public void follow(Pid process) {
        // The job's counters include every step's.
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
