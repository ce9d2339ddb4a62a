package org.cgwarden.cgroup.v2;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * The cgroups that enclose jobs. The kernel counts how often each ran out of memory but not when, so each is listened
 * to for as long as it encloses a job, once for all its jobs.
 */
final class AncestorOomWatch {
    private final Map<Path, Pool> open = new HashMap<>();

    /** Give each back with {@link #release}. */
    synchronized List<Pool> above(Path job, EventLoop loop) {
        List<Pool> found = new ArrayList<>();
        try {
            for (Path directory = job.getParent(); directory != null; directory = directory.getParent()) {
                Pool pool = open.containsKey(directory) ? open.get(directory) : listenTo(directory, loop);
                if (pool == null) {
                    break;
                }
                pool.jobs++;
                found.add(pool);
            }
            return found;
        } catch (SystemError refused) {
            release(found);
            throw refused;
        }
    }

    synchronized void release(List<Pool> pools) {
        for (Pool pool : pools) {
            pool.jobs--;
            if (pool.jobs == 0) {
                open.remove(pool.directory);
                pool.events.close();
            }
        }
    }

    /** Null for the root, which has no limit and no counters. */
    private @Nullable Pool listenTo(Path directory, EventLoop loop) {
        Optional<EventFile> local = EventFile.open(directory.resolve("memory.events.local"));
        EventFile events = local.or(() -> EventFile.open(directory.resolve("memory.events")))
                .orElse(null);
        if (events == null) {
            return null;
        }
        Pool pool = new Pool(directory, events, local.isPresent());
        events.listen(loop, pool::shortages);
        open.put(directory, pool);
        return pool;
    }

    static final class Pool {
        private final Path directory;
        private final EventFile events;
        private final boolean countsItsOwnAlone;
        private final CounterWatch shortages;
        private int jobs;

        private Pool(Path directory, EventFile events, boolean countsItsOwnAlone) {
            this.directory = directory;
            this.events = events;
            this.countsItsOwnAlone = countsItsOwnAlone;
            shortages = new CounterWatch(events.read().getOrDefault("oom", 0L));
        }

        /** When it was last seen to run short, if it has been since it was first listened to. */
        @Nullable
        Span ranShortAt() {
            return canRunShort() ? shortages() : null;
        }

        boolean everRanShort() {
            return shortages.ever() && canRunShort();
        }

        @CanIgnoreReturnValue
        private @Nullable Span shortages() {
            return shortages.note(events.read().getOrDefault("oom", 0L));
        }

        /** A count that includes the jobs' own limits at least means nothing where the pool has no limit. */
        private boolean canRunShort() {
            return countsItsOwnAlone
                    || !new V2Memory(directory)
                            .limitInForce()
                            .orElse(Size.UNLIMITED)
                            .isUnlimited();
        }
    }
}
