package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/** Ends a job whose {@link Grace} is over, or that has ended within it. */
final class GraceRule implements LimitRule {
    private static final Span BETWEEN_LOOKS = Span.millis(200);

    static void begin(Draft job, Verdict verdict, Span length) {
        job.grace = new Grace(verdict, job.now.plus(length));
        job.log(" has reached a limit ({}), and has {} to end", verdict.reason().word(), length);
        job.wantIn(Task.BEGIN_GRACE, Draft.SAVE_BEFORE_SIGNAL);
    }

    @Override
    public @Nullable Verdict reached(Draft job) {
        Grace grace = job.grace;
        return grace != null && (job.seen.isEmpty() || !grace.until().exceeds(job.now)) ? grace.verdict() : null;
    }

    /** A job that a new agent finds empty may have ended at any time during the outage. */
    @Override
    public void strike(Draft job, Verdict reason) {
        Endings.drain(job, reason, job.joining ? job.now : null);
    }

    @Override
    public void watch(Draft job) {
        if (job.grace != null && !job.agenda.has(Deadline.GRACE)) {
            job.lookIn(
                    Deadline.GRACE,
                    Comparators.min(BETWEEN_LOOKS, job.grace.until().minus(job.now)));
        }
    }
}
