package org.cgwarden.model.usage;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Span;

/** The processes that a job still has as its script ends, with their CPU time and the age of the youngest. */
public record Leftovers(int count, Span cpu, Span youngest) {
    public static final Leftovers NONE = new Leftovers(0, Span.ZERO, Span.UNLIMITED);

    private static final Span JUST_STARTED = Span.seconds(1);
    private static final Span LEAST_WORK = Span.millis(500);

    public Leftovers plus(Leftovers other) {
        return new Leftovers(count + other.count, cpu.plus(other.cpu), Comparators.min(youngest, other.youngest));
    }

    /**
     * Whether the processes were doing the job's work: one has just started, the job has hardly worked yet, or they used
     * over a fifth of the job's CPU time. A helper such as a monitor has long idled while other processes worked.
     */
    public boolean areWork(Span jobsCpu) {
        return JUST_STARTED.exceeds(youngest)
                || LEAST_WORK.exceeds(jobsCpu)
                || cpu.times(5).exceeds(jobsCpu);
    }
}
