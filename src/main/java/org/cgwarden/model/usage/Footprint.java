package org.cgwarden.model.usage;

import com.google.common.collect.Comparators;
import org.cgwarden.model.Size;

/**
 * Memory that a job's processes need and that its cgroup may not show. It is used only for advice.
 *
 * @param files the files that the processes map, or read again and again; another cgroup may be charged for their cache
 * @param sizesOwnHeap whether a process takes a share of the memory limit for its heap, as Java does without
 *     {@code -Xmx}
 */
public record Footprint(Size files, Size hugePages, boolean sizesOwnHeap) {
    public static final Footprint NOTHING = new Footprint(Size.ZERO, Size.ZERO, false);

    public Footprint atLeast(Footprint other) {
        return new Footprint(
                Comparators.max(files, other.files),
                Comparators.max(hugePages, other.hugePages),
                sizesOwnHeap || other.sizesOwnHeap);
    }
}
