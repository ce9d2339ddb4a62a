package org.cgwarden.scheduler;

import org.cgwarden.model.JobFacts;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Span;

/** The RLIMIT_CPU that a scheduler gives each of a job's processes. */
public final class ProcessCpuLimit {
    /** Its key in the job's context. */
    public static final String NANOS = "process_cpu_nanos";

    private static final double LONGEST_TICK_SECONDS = 0.01;

    private ProcessCpuLimit() {}

    /**
     * The kernel checks it against a count of the ticks that found the process running. On a shared CPU that count
     * strays from the true time by about its square root.
     */
    public static boolean mayHaveStruck(Span used, Span limit, JobFacts job) {
        Origin origin = job.origin();
        double stray = 4 * Math.sqrt(limit.toSeconds() * LONGEST_TICK_SECONDS);
        return origin != null
                && Long.toString(limit.nanos()).equals(origin.context().get(NANOS))
                && used.toSeconds() >= limit.toSeconds() - stray;
    }
}
