package org.cgwarden.report;

import java.util.Objects;
import java.util.Optional;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.limit.Limit;
import org.jspecify.annotations.Nullable;

/** What an owner is told of a job that is idle. */
public final class IdleText {
    private IdleText() {}

    private static boolean wasForGpus(JobRecord job) {
        return job.verdict() != null && Detail.IDLE_GPUS.equals(job.verdict().detail());
    }

    /** Names the idle limit that ended the job. */
    static String limit(JobRecord job) {
        return wasForGpus(job)
                ? "GPU idle limit of " + job.limits().gpuIdleTime().value()
                : "idle limit of " + job.limits().idleTime().value();
    }

    static String rows(JobRecord job, String used) {
        boolean gpus = wasForGpus(job);
        Limit<Span> limit = gpus ? job.limits().gpuIdleTime() : job.limits().idleTime();
        Span idle =
                Objects.requireNonNullElse(gpus ? job.idle().gpus() : job.idle().job(), limit.value());
        String since = JobReport.localTime(Objects.requireNonNull(job.ended()).minusNanos(idle.nanos()));
        return Words.row("limit", limit.value() + Words.from(limit))
                + used
                + Words.row("cause", (gpus ? "its GPUs were" : "it was") + " idle since " + since)
                + Words.row(
                        "next",
                        gpus
                                ? "check that the program uses its GPUs, and do work that needs none in a job of its own"
                                : "end a job when you are done with it, or find out what it was waiting for");
    }

    /** Warns the owner of a running job that has been idle for half of its limit. */
    public static Optional<String> warning(JobRecord job) {
        if (job.verdict() != null || job.facts().mode() != Mode.ENFORCE) {
            return Optional.empty();
        }
        return warning(job, "it has", job.idle().job(), job.limits().idleTime())
                .or(() -> warning(
                        job, "its GPUs have", job.idle().gpus(), job.limits().gpuIdleTime()));
    }

    private static Optional<String> warning(JobRecord job, String subject, @Nullable Span idle, Limit<Span> limit) {
        if (idle == null || !limit.isSet() || limit.value().exceeds(idle.times(2))) {
            return Optional.empty();
        }
        return Optional.of(subject + " been idle for " + idle
                + (job.facts().isOnePart()
                        ? " on this node, and the limit is " + limit.value()
                        : ", and the job will be killed when that reaches " + limit.value()));
    }
}
