package org.cgwarden.lifecycle;

import java.util.SplittableRandom;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.tools.Backoff;

/**
 * Spaces out the agent's questions to a job's scheduler. None of this is saved.
 *
 * @param pause how long the next question waits after the last, before its jitter
 * @param heardAt when the agent put the latest question that is over, whether or not the scheduler answered
 * @param movingAt when the job was last known not to be suspended
 * @param doubt whether the job has been seen stopped, and the scheduler has not answered since
 */
public record SchedulerQueryState(Span pause, Span notBefore, Span heardAt, Span movingAt, boolean doubt) {
    private static final Span LONGEST_PAUSE = Span.seconds(240);

    static SchedulerQueryState from(Span start) {
        return new SchedulerQueryState(Span.ZERO, Span.ZERO, Span.ZERO, start, false);
    }

    /**
     * The pause doubles while questions follow each other. The jitter keeps the nodes of one job from asking together.
     */
    SchedulerQueryState asked(Span now, Span leastPause, JobKey key) {
        boolean afresh = now.exceeds(notBefore.plus(pause).plus(leastPause));
        Span next = new Backoff(leastPause, LONGEST_PAUSE).after(afresh ? Span.ZERO : pause);
        Span jittered = Backoff.jittered(next, new SplittableRandom(key.hex().hashCode() + now.nanos()));
        return new SchedulerQueryState(next, now.plus(jittered), heardAt, movingAt, doubt);
    }

    SchedulerQueryState heard(Span askedAt) {
        return new SchedulerQueryState(pause, notBefore, askedAt, movingAt, doubt);
    }

    SchedulerQueryState moving(Span at) {
        return new SchedulerQueryState(pause, notBefore, heardAt, at, doubt);
    }

    SchedulerQueryState doubting(boolean doubts) {
        return new SchedulerQueryState(pause, notBefore, heardAt, movingAt, doubts);
    }
}
