package org.cgwarden.lifecycle;

import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/**
 * The shape of every limit: when it is reached, what then happens, and when to look again. {@link Verdicts} applies the
 * rules, and in audit mode only notes those that are reached.
 */
interface LimitRule {

    /** The reason to give, if this step has evidence that the job has reached the limit. Unknown is no evidence. */
    @Nullable
    Verdict reached(Draft job);

    /**
     * For an audited job: the reason that enforcement would have given, or null. The kernel holds no limit for such a
     * job.
     */
    default @Nullable Verdict wouldHaveReached(Draft job) {
        return reached(job);
    }

    /**
     * Whether this limit outranks an end that the same step hears of. An OOM kill, for example, explains a command's
     * exit.
     */
    default boolean explainsAnEnd() {
        return false;
    }

    /** What happens to a job that has reached the limit. */
    default void strike(Draft job, Verdict reason) {
        Endings.drain(job, reason, job.now);
    }

    /** Arranges the next look at a running job, in time for the limit. */
    void watch(Draft job);
}
