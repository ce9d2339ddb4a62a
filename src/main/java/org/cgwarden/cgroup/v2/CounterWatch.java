package org.cgwarden.cgroup.v2;

import org.cgwarden.usage.OomEvidence;
import org.jspecify.annotations.Nullable;

/** Follows a counter that only grows, and remembers when it last did. */
final class CounterWatch {
    private long count;
    private @Nullable Long roseAt;

    CounterWatch(long count) {
        this.count = count;
    }

    /** Returns whether it has grown. */
    boolean note(long now) {
        if (now <= count) {
            return false;
        }
        count = now;
        roseAt = System.nanoTime();
        return true;
    }

    boolean lately() {
        return roseAt != null && System.nanoTime() - roseAt < OomEvidence.POOL_MEMORY.nanos();
    }

    boolean ever() {
        return count > 0;
    }
}
