package org.cgwarden.cgroup;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.cgwarden.observe.Snapshot;

/**
 * Numbers the ends of one job's steps: 1, 2, 3 and so on. If the tally stood at 3 before the job's counters were read,
 * then that reading includes all of the first three steps to end.
 */
public final class StepTally {
    private static final long RUNNING = Long.MAX_VALUE;

    /** For each step that has a cgroup, the number of its end, or {@link #RUNNING}. */
    private final Map<String, Long> overAt = new HashMap<>();

    private long stirs;
    private long ends;
    private long lastRemoved;
    private long lastGone;

    /** A step's cgroup has appeared, or the step has processes again. */
    public synchronized void began(String step) {
        overAt.put(step, RUNNING);
    }

    /** Processes have entered or left a step, so the agent should look at the job. */
    public synchronized void stirred() {
        stirs++;
    }

    public synchronized void over(String step) {
        overAt.computeIfPresent(step, (same, at) -> at == RUNNING ? ++ends : at);
    }

    public synchronized boolean isOver(String step) {
        return overAt.getOrDefault(step, 0L) != RUNNING;
    }

    /** A step's cgroup is gone. The counters of the job's cgroup still include the step. */
    public synchronized void removed(String step) {
        Long at = overAt.remove(step);
        if (at != null) {
            lastRemoved = Math.max(lastRemoved, at == RUNNING ? ++ends : at);
        }
    }

    /** The job's cgroup is gone. {@code unseen} means that it may have had steps of which the agent heard nothing. */
    public synchronized void gone(boolean unseen) {
        steps().forEach(this::removed);
        lastRemoved = unseen ? ++ends : lastRemoved;
        lastGone = lastRemoved;
    }

    public synchronized Set<String> steps() {
        return new TreeSet<>(overAt.keySet());
    }

    /** The tally as it stands. {@code holdsFirst} is copied into the result. */
    public synchronized Snapshot.Steps read(boolean holdsFirst) {
        return new Snapshot.Steps(stirs, ends, lastRemoved, lastGone, overAt.containsValue(RUNNING), holdsFirst);
    }
}
