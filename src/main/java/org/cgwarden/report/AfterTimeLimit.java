package org.cgwarden.report;

import java.util.Objects;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.report.Advice.Piece;
import org.jspecify.annotations.Nullable;

/** What the owner of a job that ran out of CPU time or wall time can do. */
public final class AfterTimeLimit {
    /** A shorter pause is no standstill, however short the job was. */
    private static final Span SHORTEST_STANDSTILL = Span.seconds(3);
    /** A job that used less CPU time than this never began to work. */
    private static final Span LEAST_WORK = Span.millis(500);

    private AfterTimeLimit() {}

    /**
     * Advises twice the time, unless the job hung: then it would only hang for longer. {@code what} is the sentence's
     * word for the time.
     */
    static Piece wallTime(JobRecord job, String what) {
        Piece more = moreTime(job, Reason.WALL_TIME_LIMIT, job.limits().wallTime(), what);
        Span still = standstill(job);
        if (still == null) {
            return more;
        }
        String finding = "it stood still for the last " + still + ": find out what it was waiting for";
        // A job that never began to work may have been meant to wait for work elsewhere.
        return hasWorked(job)
                ? Piece.saying(finding)
                : new Piece(finding + ". If it was meant to wait, " + more.text(), more.option(), false);
    }

    /** Whether cgwarden or the job's scheduler ended the job at its wall limit. */
    public static boolean ranOutOfTime(JobRecord job) {
        return job.limits().wallTime().isSet()
                && (job.endedAs(Reason.WALL_TIME_LIMIT)
                        || (job.verdict() != null && job.verdict().has(Detail.Kind.TIMED_OUT)));
    }

    /** For how long the job hung: it worked, and then stood still until its wall limit. Null for any other job. */
    public static @Nullable Span hungFor(JobRecord job) {
        Span still = ranOutOfTime(job) ? standstill(job) : null;
        return still != null && hasWorked(job) ? still : null;
    }

    private static boolean hasWorked(JobRecord job) {
        return !LEAST_WORK.exceeds(Objects.requireNonNull(job.usage().cpu().total()));
    }

    /**
     * For how long the job did nothing, or null if that was less than the last third of its time. It is also null for a
     * job of several nodes, because one node may well wait for the others.
     */
    private static @Nullable Span standstill(JobRecord job) {
        if (!job.bearsAdvice()
                || job.facts().spread() != null
                || !Slowness.of(job).isEmpty()) {
            return null;
        }
        Timeline timeline = job.usage().insight().timeline();
        Span still = timeline.end()
                .minus(timeline.stillSince())
                .minus(Objects.requireNonNull(job.suspended().total()));
        boolean gpusUnknown = job.usage().gpus().held().stream().anyMatch(gpu -> gpu.utilization() == null);
        return gpusUnknown
                        || SHORTEST_STANDSTILL.exceeds(still)
                        || Objects.requireNonNull(job.active()).exceeds(still.times(3))
                ? null
                : still;
    }

    static Piece moreTime(JobRecord job, Reason reason, Limit<Span> limit, String what) {
        boolean soft = Verdict.softCpuLimit().equals(job.verdict());
        if (limit.capped()) {
            boolean bySlot =
                    reason == Reason.CPU_TIME_LIMIT && job.limits().cpuTime().perSlot() != null && !soft;
            return Piece.saying("split the work into shorter jobs: this is the most that the site allows"
                    + (bySlot ? " for a " + Dialect.of(job).slot() : ""));
        }
        Dialect dialect = Dialect.of(job);
        if (!dialect.canRaise(reason, job)) {
            return Piece.saying(
                    "split the work into shorter jobs, or ask for a " + dialect.queue() + " with more " + what);
        }
        return new Piece(
                "ask for more " + what,
                // After a lost state, the limit has counted only a part of the job's time.
                limit.isSet() && !soft && !job.hasLostItsState()
                        ? dialect.askForTime(reason, limit.value().times(2), job)
                        : null,
                false);
    }
}
