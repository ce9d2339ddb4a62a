package org.cgwarden.model.usage;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/**
 * The most memory that page faults can have brought in so far.
 *
 * @param own by the job's faults, since its cgroup was made
 * @param nodesHuge by the whole node's transparent huge pages, where the cgroup does not count its own
 */
public record PageFaults(Size own, @Nullable Size nodesHuge) {
    public static final PageFaults NONE = new PageFaults(Size.ZERO, null);

    /** How many ordinary pages make a huge page, on the systems where that number is largest. */
    private static final long MOST_PAGES_IN_ONE = 8192;

    /** Unlimited if the counter has fallen, as it does when a part of the job's cgroups is removed. */
    public Size since(PageFaults earlier) {
        Size huge = nodesHuge == null || earlier.nodesHuge == null ? Size.ZERO : nodesHuge.minus(earlier.nodesHuge);
        Size small = own.minus(earlier.own);
        // Each of the job's huge pages took one of its faults.
        return earlier.own.exceeds(own)
                ? Size.UNLIMITED
                : small.plus(Comparators.min(huge, small.times(MOST_PAGES_IN_ONE)));
    }

    PageFaults plus(PageFaults other) {
        return new PageFaults(own.plus(other.own), nodesHuge);
    }
}
