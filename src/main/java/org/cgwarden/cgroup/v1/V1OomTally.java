package org.cgwarden.cgroup.v1;

import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * Tells a job's own limit from its pool's. The kernel notifies the cgroup that ran out and then all beneath it, so the
 * job's own limit is the one case in which the job hears more than its parent. A notification that the parent has had
 * stays owed to the job for as long as it takes.
 */
public final class V1OomTally {
    private long surplus;
    private @Nullable Span ownLimitAt;
    private @Nullable Span poolAt;

    /**
     * Each supplier takes what an eventfd has counted. {@code full} says whether the job's memory has ever been at its
     * limit; if it throws, nothing is lost.
     */
    public void read(LongSupplier own, LongSupplier parents, BooleanSupplier full, Supplier<Span> clock) {
        // In this order, every notification from above that the job has heard is in the parent's count too.
        long heard = own.getAsLong();
        surplus += heard - parents.getAsLong();
        if (surplus < heard && heard > 0) {
            poolAt = clock.get();
        }
        if (surplus > 0) {
            // The removal of a cgroup notifies too, and another may have taken its name.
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
