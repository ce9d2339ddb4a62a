package org.cgwarden.lifecycle;

import java.util.Collections;
import java.util.List;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/** Ends a job once two good readings in a row show that it has used its CPU time. */
final class CpuTimeRule implements LimitRule {
    @Override
    public @Nullable Verdict reached(Draft job) {
        return !job.limits.cpuTime().value().exceeds(job.meter.confirmed()) && TimeLimits.hasProcesses(job)
                ? Verdict.of(Reason.CPU_TIME_LIMIT)
                : null;
    }

    /** An audit only makes a note, so one reading is enough, even if the job has finished since. */
    @Override
    public @Nullable Verdict wouldHaveReached(Draft job) {
        return job.limits.cpuTime().value().exceeds(job.meter.used()) ? null : Verdict.of(Reason.CPU_TIME_LIMIT);
    }

    /** A job has one CPU timer, which serves the soft limit and the owner's signal too. */
    @Override
    public void watch(Draft job) {
        Span hard = job.exceeded.contains(Reason.CPU_TIME_LIMIT)
                ? Span.UNLIMITED
                : job.limits.cpuTime().value();
        Span limit = Collections.min(List.of(hard, SoftCpuTimeRule.pending(job), EarlySignalRule.cpuTime(job)));
        Span nextLook = job.isAudited()
                ? limit
                : job.observer.approach(limit, job.reach().size());
        boolean timeLeft = limit.exceeds(job.meter.used());
        if (job.begins() || job.seen.parts().contains(Snapshot.Part.CPU)) {
            boolean known = job.begins() || job.hasGoodCpuReading();
            job.effects.add(new Effect.WatchCpu(
                    timeLeft && known ? nextLook.minus(job.meter.used()) : Span.UNLIMITED, job.reach()));
        }
        if (!timeLeft) {
            TimeLimits.lookAgain(job, limit.exceeds(job.meter.confirmed()) && job.hasGoodCpuReading());
        }
    }
}
