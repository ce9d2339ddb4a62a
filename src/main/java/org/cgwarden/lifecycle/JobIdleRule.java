package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.IdleLedger.Stretch;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.observe.SamplingSchedule;
import org.jspecify.annotations.Nullable;

/** Ends a job whose processes, and whose GPUs if it has any, have all been idle for its limit. */
final class JobIdleRule extends IdleRule {
    @Override
    Span limit(Draft job) {
        return job.limits.idleTime().value();
    }

    @Override
    @Nullable
    Stretch stretch(Draft job) {
        return job.idle.whole(job.hasGpus());
    }

    @Override
    Verdict verdict() {
        return Verdict.of(Reason.IDLE_LIMIT);
    }

    /**
     * The GPUs' last reading may be some seconds old, but the processes' must be fresh. The limit is not reached while
     * a thread wants a CPU: that thread has just begun to work, or is being starved.
     */
    @Override
    boolean hasLasted(Draft job, Span time) {
        Stretch quiet = job.idle.quiet();
        Activity probe = job.idle.probe();
        boolean spared = probe != null && probe.wantsCpu() && time.equals(limit(job));
        return quiet != null && !job.now.exceeds(quiet.until().plus(FRESH)) && !spared && super.hasLasted(job, time);
    }

    /** A job that sleeps needs few looks, since its CPU counter shows all that it did between them. */
    @Override
    Span nextLook(Draft job) {
        Span limit = limit(job);
        Stretch idle = stretch(job);
        Span pause = job.idle.awake() || (idle != null && !limit.exceeds(idle.length()))
                ? Comparators.min(limit.dividedBy(25), Idleness.LONGEST_WINDOW)
                : limit.dividedBy(job.seen.node().jobs() > SamplingSchedule.CROWD ? 2 : 25);
        return Stream.of(limit.dividedBy(2), limit)
                .flatMap(part ->
                        Stream.ofNullable(idle).map(stretch -> stretch.since().plus(part)))
                .filter(due -> due.exceeds(job.now))
                .reduce(job.now.plus(Comparators.max(pause, SOON)), Comparators::min);
    }
}
