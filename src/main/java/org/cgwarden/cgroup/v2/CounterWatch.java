package org.cgwarden.cgroup.v2;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** Follows a counter that only grows, and remembers when it was last seen to grow. */
final class CounterWatch {
    private long count;
    private @Nullable Span roseAt;

    CounterWatch(long count) {
        this.count = count;
    }

    /** Takes a new reading, and returns when the counter last grew. Null if it never has. */
    @CanIgnoreReturnValue
    @Nullable
    Span note(long now) {
        if (now > count) {
            count = now;
            roseAt = Span.sinceBoot();
        }
        return roseAt;
    }

    boolean ever() {
        return count > 0;
    }
}
