package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.SplittableRandom;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.Span;

/**
 * When a job's scheduler may be asked about it. None of it is saved.
 *
 * @param pause how long the next question waits after the last, before its jitter
 * @param heardAt when the latest question that has ended was put, whether or not it was answered
 * @param movingAt when the job was last known not to be suspended
 * @param doubt whether it has been seen stopped, and its scheduler has not answered since
 */
public record Inquiry(Span pause, Span notBefore, Span heardAt, Span movingAt, boolean doubt) {
    private static final Span LONGEST_PAUSE = Span.seconds(240);

    static Inquiry from(Span start) {
        return new Inquiry(Span.ZERO, Span.ZERO, Span.ZERO, start, false);
    }

    /** The pause doubles while questions follow each other. The jitter keeps the nodes of one job from asking together. */
    Inquiry asked(Span now, Span leastPause, JobKey key) {
        boolean afresh = now.exceeds(notBefore.plus(pause).plus(leastPause));
        Span next = Comparators.max(leastPause, afresh ? Span.ZERO : Comparators.min(pause.times(2), LONGEST_PAUSE));
        int percent = 75 + new SplittableRandom(key.hex().hashCode() + now.nanos()).nextInt(50);
        return new Inquiry(next, now.plus(next.dividedBy(100).times(percent)), heardAt, movingAt, doubt);
    }

    Inquiry heard(Span askedAt) {
        return new Inquiry(pause, notBefore, askedAt, movingAt, doubt);
    }

    Inquiry moving(Span at) {
        return new Inquiry(pause, notBefore, heardAt, at, doubt);
    }

    Inquiry doubting(boolean doubts) {
        return new Inquiry(pause, notBefore, heardAt, movingAt, doubts);
    }
}
