package org.cgwarden.model.usage;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Nullables;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/**
 * The kernel's counts of pages for a job's cgroup. They show what the job did between two samples.
 *
 * @param faulted the most that the job's page faults can have brought in
 * @param nodesHuge the whole node's transparent huge pages, where the cgroup does not count its own
 * @param charged one page for each time that the kernel gave the job memory; only cgroup v1 counts this
 * @param dropped what the kernel dropped or swapped out at the job's limit; only cgroup v2 counts this
 */
public record PageCounters(
        Size faulted,
        @Nullable Size nodesHuge,
        @Nullable Size charged,
        @Nullable Size dropped) {
    public static final PageCounters NONE = new PageCounters(Size.ZERO, null, Size.ZERO, Size.ZERO);

    /** How many ordinary pages make a huge page, on the systems where that number is largest. */
    private static final long MOST_PAGES_IN_ONE = 8192;

    public Size faultedSince(PageCounters earlier) {
        Size huge = nodesHuge == null || earlier.nodesHuge == null ? Size.ZERO : nodesHuge.minus(earlier.nodesHuge);
        Size small = growth(earlier.faulted, faulted);
        // Each of the job's huge pages took one of its faults.
        return small.plus(Comparators.min(huge, small.times(MOST_PAGES_IN_ONE)));
    }

    public Size chargedSince(PageCounters earlier) {
        return growth(earlier.charged, charged);
    }

    public Size droppedSince(PageCounters earlier) {
        return growth(earlier.dropped, dropped);
    }

    /** Unlimited if the counter is unknown, or has fallen because a part of the job's cgroups was removed. */
    private static Size growth(@Nullable Size earlier, @Nullable Size now) {
        return earlier == null || now == null || earlier.exceeds(now) ? Size.UNLIMITED : now.minus(earlier);
    }

    PageCounters plus(PageCounters other) {
        return new PageCounters(
                faulted.plus(other.faulted),
                nodesHuge,
                Nullables.both(charged, other.charged, Size::plus),
                Nullables.both(dropped, other.dropped, Size::plus));
    }
}
