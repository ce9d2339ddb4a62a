package org.cgwarden.observe;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.Timeline;

/**
 * How often a job is sampled. No limit depends on the samples.
 *
 * @param cpu the job's CPU time at the last sample
 * @param busy whether it had used a twentieth of a CPU since the sample before, so that its threads are worth counting
 */
public record SamplingSchedule(Span interval, Span cpu, boolean busy) {
    static final SamplingSchedule FIRST = new SamplingSchedule(Span.millis(300), Span.ZERO, false);
    static final Span YOUNG = Span.seconds(8);
    private static final Span SHORTEST = Span.seconds(1);
    private static final Span RAREST = Span.seconds(600);
    /** On a node with more jobs than this, sleeping jobs are looked at less often. */
    public static final int CROWD = 64;

    /** Each second at first, and then as often as the job's timeline has room for. */
    static Span usualInterval(Span age) {
        return Comparators.min(Comparators.max(age.dividedBy(Timeline.MOST / 2), SHORTEST), RAREST);
    }

    /** A process has joined, so the next sample comes soon. */
    SamplingSchedule restarted() {
        return new SamplingSchedule(FIRST.interval, cpu, busy);
    }

    /** The schedule after a sample that found so much CPU time, on a node with so many jobs. */
    SamplingSchedule after(Span used, Span age, int jobs) {
        Span next = usualInterval(age);
        if (!used.exceeds(cpu) && (age.exceeds(YOUNG) || jobs > CROWD)) {
            // A look costs 2 ms when the agent has been asleep. So all sleeping jobs together get one look a second, or
            // one every four seconds on a crowded node.
            Span shared = Span.seconds(jobs).times(Math.min(1 + jobs / (2 * CROWD), 4));
            next = Comparators.max(Comparators.min(age.dividedBy(4), RAREST), Comparators.max(next, shared));
        }
        return new SamplingSchedule(next, used, used.minus(cpu).times(20).exceeds(interval));
    }

    /** Whether the job's age passes a multiple of the period before its next sample. */
    boolean passes(Span age, Span period) {
        return age.nanos() % period.nanos() + interval.nanos() >= period.nanos();
    }
}
