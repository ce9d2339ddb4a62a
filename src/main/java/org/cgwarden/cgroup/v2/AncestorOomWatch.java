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
 * Listens to the cgroups above jobs. The kernel counts how often each ran out of memory, but not when. So the agent
 * listens to each for as long as it has a job beneath it, with one listener for all those jobs.
 */
final class AncestorOomWatch {
    private final Map<Path, Pool> open = new HashMap<>();

    /** The pools above the job. Pass them to {@link #release} when the job no longer needs them. */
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

        /** When the pool was last seen to run out of memory. Null if it has not since the agent began to listen. */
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

        /**
         * An old kernel's count includes the jobs that reached their own limits. If the pool has no limit, the count
         * holds nothing else, and says nothing of the pool.
         */
        private boolean canRunShort() {
            return countsItsOwnAlone
                    || !new V2Memory(directory)
                            .limitInForce()
                            .orElse(Size.UNLIMITED)
                            .isUnlimited();
        }
    }
}
