package org.cgwarden.report;

import org.cgwarden.model.Size;

/** How much memory the next run of a job is given beyond what its earlier runs needed. */
public final class Margin {
    private static final Size SPARE_AFTER_ONE_RUN = Size.mebibytes(16);

    /** A small job's need often grows several times over with another input, and room for that costs little. */
    private static final Size SPARE_AFTER_RUNS = Size.mebibytes(128);

    private static final double SPREADS = 4;

    private Margin() {}

    /** The memory to ask for after one run: one and a half times its need, plus 16 MiB. */
    public static Size afterOneRun(Size needed) {
        return new Size(needed.bytes() / 2).times(3).plus(SPARE_AFTER_ONE_RUN);
    }

    /**
     * The memory to ask for after n runs: most + most / n + 4 * (most - least) / sqrt(n) + 128 MiB. So the margin
     * narrows with the number of runs and widens with their spread. cgwarden-benchmark(7) gives this formula's score,
     * so score it again after a change.
     */
    public static Size afterRuns(long runs, Size least, Size most) {
        double margin =
                (double) most.bytes() / runs + SPREADS * (most.bytes() - least.bytes()) / Math.sqrt((double) runs);
        return most.plus(new Size((long) margin)).plus(SPARE_AFTER_RUNS);
    }
}
