package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * How much of the news about a job's steps the job has taken in. None of this is saved.
 *
 * @param stirs the count of {@link org.cgwarden.observe.Snapshot.Steps#stirs} at the last search for steps
 * @param counted how many of the job's ended steps its figures include, or {@link #DEAF}
 * @param startingSince since when a task has been waiting to execute the owner's program; null if none is
 * @param oomHeldSince since when an OOM kill has been waiting for the owner's variables to be read; null if none is
 */
public record StepLedger(
        long stirs,
        long counted,
        @Nullable Span startingSince,
        @Nullable Span oomHeldSince) {
    /**
     * The agent has not heard of every step since the job's last reading. Only the clock can then tell whether it
     * missed one.
     */
    static final long DEAF = -1;

    static final StepLedger NONE = new StepLedger(0, DEAF, null, null);

    public boolean isListening() {
        return counted != DEAF;
    }

    /**
     * Whether the verdict on an OOM kill is being held back, so that a hook's answer should wait. A hold is normally
     * short. One that has lasted a second means that readings fail, and answers no longer wait for it.
     */
    public boolean holdsOom(Span now) {
        return oomHeldSince != null && oomHeldSince.plus(Span.seconds(1)).exceeds(now);
    }

    StepLedger stirred(long count) {
        return new StepLedger(count, counted, startingSince, oomHeldSince);
    }

    StepLedger counting(long end) {
        return new StepLedger(stirs, Math.max(counted, end), startingSince, oomHeldSince);
    }

    StepLedger starting(@Nullable Span since) {
        return new StepLedger(stirs, counted, since, oomHeldSince);
    }

    StepLedger holdingOom(@Nullable Span since) {
        return new StepLedger(stirs, counted, startingSince, since);
    }
}
