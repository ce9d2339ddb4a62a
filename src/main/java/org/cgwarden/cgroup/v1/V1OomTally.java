package org.cgwarden.cgroup.v1;

import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether a job reached its own limit, or its pool's. The kernel notifies the cgroup that ran out of memory, and
 * then every cgroup beneath it. So the job gets more notifications than its parent only at its own limit. If the parent
 * is ahead, the job's matching notification is still expected, however late it comes.
 */
public final class V1OomTally {
    private long surplus;
    private @Nullable Span ownLimitAt;
    private @Nullable Span poolAt;

    /**
     * {@code own} and {@code parents} each take the count of an eventfd. {@code full} says whether the job's memory has
     * ever been at its limit. If {@code full} throws, the next call judges the same notifications again.
     */
    public void read(LongSupplier own, LongSupplier parents, BooleanSupplier full, Supplier<Span> clock) {
        // Read the job first. Any notification from above that the job has got is then in the parent's count too.
        long heard = own.getAsLong();
        surplus += heard - parents.getAsLong();
        if (surplus < heard && heard > 0) {
            poolAt = clock.get();
        }
        if (surplus > 0) {
            // The removal of a cgroup notifies too, and a new cgroup may have taken its name, so check the peak.
            ownLimitAt = full.getAsBoolean() ? clock.get() : ownLimitAt;
            surplus = 0;
        }
    }

    public @Nullable Span ownLimitAt() {
        return ownLimitAt;
    }

    public @Nullable Span poolAt() {
        return poolAt;
    }
}
