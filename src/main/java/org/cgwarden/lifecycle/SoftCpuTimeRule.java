package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/** Sends SIGXCPU, once, to a job that has used its soft limit of CPU time. The job may go on. */
final class SoftCpuTimeRule implements LimitRule {
    /** Unlimited if there is no signal to send. */
    static Span pending(Draft job) {
        return job.is(Job.Mark.SOFT_LIMIT_SENT) || job.isAudited()
                ? Span.UNLIMITED
                : job.limits.cpuTimeSoft().value();
    }

    @Override
    public @Nullable Verdict reached(Draft job) {
        return !pending(job).exceeds(job.meter.confirmed())
                        && job.limits.cpuTime().value().exceeds(job.meter.used())
                ? Verdict.softCpuLimit()
                : null;
    }

    @Override
    public void strike(Draft job, Verdict reason) {
        job.marks.add(Job.Mark.SOFT_LIMIT_SENT);
        job.log(
                " reached its soft CPU time limit of {}: sending SIGXCPU",
                job.limits.cpuTimeSoft().value());
        job.wantIn(Task.SIGNAL_SOFT_LIMIT, Draft.SAVE_BEFORE_SIGNAL);
    }

    @Override
    public void watch(Draft job) {
        // CpuTimeRule sets the job's one CPU timer for whichever limit comes first.
    }
}
