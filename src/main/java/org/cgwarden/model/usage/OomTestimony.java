package org.cgwarden.model.usage;

import java.util.List;

/**
 * What the kernel's log says of a job that has run out of memory.
 *
 * @param own the processes that the log names as the job's
 * @param unplaced every victim of that time for which the log names no cgroup
 */
public record OomTestimony(List<Sighting> own, List<Sighting> unplaced) {
    public static final OomTestimony NONE = new OomTestimony(List.of(), List.of());
}
