package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.model.Timeline;

/** Decides when a job is sampled. No limit depends on the samples, which serve reports alone. */
final class Sampling {
    static final Span FIRST = Span.millis(300);

    private static final Span SHORTEST = Span.seconds(1);
    private static final Span RAREST = Span.seconds(600);
    private static final Span YOUNG = Span.seconds(8);
    private static final Span SAVE_EVERY = Span.seconds(120);
    private static final Span AUDIT_INTERVAL = Span.millis(500);

    private static final Span EACH_ADOPTED = Span.millis(5);
    private static final int CROWD = 64;

    private Sampling() {}

    /** Each second at first, and then as often as its timeline has room for. */
    static Span usualInterval(Span age) {
        return Comparators.min(Comparators.max(age.dividedBy(Timeline.MOST / 2), SHORTEST), RAREST);
    }

    /** Jobs that sleep share one look a second, or up to one in four on a crowded node: from cold, a look costs 2 ms. */
    private static Span sleepersInterval(int jobs) {
        return Span.seconds(jobs).times(Math.min(1 + jobs / (2 * CROWD), 4));
    }

    /** For a running job. */
    static void set(Draft job, Event event, boolean begins) {
        if (begins || event instanceof Event.Joined) {
            // Sampled all at once, the jobs that an agent has taken over would keep its alarms waiting.
            Span turn = event instanceof Event.Adopted
                    ? EACH_ADOPTED.times(Math.floorMod(
                            job.before.facts().key().hex().hashCode(),
                            Math.max(1, job.seen.node().jobs())))
                    : Span.ZERO;
            Span due = job.agenda.deadlines().getOrDefault(Deadline.SAMPLE, Span.UNLIMITED);
            job.agenda = job.agenda.at(
                    Deadline.SAMPLE, Comparators.min(due, job.now.plus(FIRST).plus(turn)));
            job.pace = job.pace.sampled(FIRST, job.pace.sampledCpu());
        } else if (Deadlines.isDue(event, Deadline.SAMPLE)) {
            sample(job);
        } else if (Deadlines.isDue(event, Deadline.FULL_SAMPLE) && passes(job, SAVE_EVERY)) {
            job.save();
        }
        boolean audits =
                job.before.isAudited() && job.limits.memory().isSet() && !job.exceeded.contains(Reason.MEMORY_LIMIT);
        if (audits && !job.agenda.has(Deadline.AUDIT)) {
            job.lookIn(Deadline.AUDIT, AUDIT_INTERVAL);
        }
    }

    private static void sample(Draft job) {
        Span age = job.now.minus(job.before.startedAt());
        Span interval = usualInterval(age);
        Span progress = job.meter.used().minus(job.pace.sampledCpu());
        MemorySample latest = job.usage.memory().latest();
        if (progress.nanos() > 0) {
            job.lookIn(Deadline.FULL_SAMPLE, Span.ZERO);
            job.want(Task.SURVEY);
        } else {
            // A job that has not run has not changed.
            if (latest != null && job.seen.cpu() != null) {
                Insights.plot(job, latest.resident());
            }
            Span shared = sleepersInterval(job.seen.node().jobs());
            interval = age.exceeds(YOUNG) || job.seen.node().jobs() > CROWD
                    ? Comparators.max(Comparators.min(age.dividedBy(4), RAREST), Comparators.max(interval, shared))
                    : interval;
        }
        // A process that leaves within a tick of joining has no time counted.
        boolean first = job.pace.sampleInterval().equals(FIRST);
        Escapes.callRoll(job, progress.nanos() > 0 || first, passes(job, YOUNG));
        if (progress.times(20).exceeds(job.pace.sampleInterval())) {
            job.want(Task.COUNT_THREADS);
        }
        job.pace = job.pace.sampled(interval, job.meter.used());
        job.lookIn(Deadline.SAMPLE, interval);
    }

    /** Whether the job's age passes a multiple of that time before its next sample. */
    private static boolean passes(Draft job, Span period) {
        return job.now.minus(job.before.startedAt()).nanos() % period.nanos()
                        + job.pace.sampleInterval().nanos()
                >= period.nanos();
    }
}
