package org.cgwarden.supervisor;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Set;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.linux.Host;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.observe.Snapshot.Part;

/**
 * Samples the jobs whenever the node's shared memory changes. A job's usual samples can be minutes apart. If a file in
 * a tmpfs came and went between them, the kernel's counters could not tell it from cache, and the job would be advised
 * a limit that kills it. Only the event thread calls this class.
 */
public final class SharedMemoryHints {
    private static final Span WHILE_A_JOB_WORKS = Span.millis(100);
    private static final Span WHILE_ALL_SLEEP = Span.seconds(5);

    /** Bounds the agent's work on a full node whose shared memory never stops changing. */
    private static final Span BETWEEN_JOBS = Span.millis(10);

    /** The margin of any advice has room for a smaller file. */
    private static final Size NOTABLE = Size.mebibytes(16);

    private static final Event LOOK = new Event.Look(Set.of(Part.CPU, Part.USAGE));

    private final JobTable table;
    private final Supervisor supervisor;
    private final Platform.Timer timer;
    private final Queue<JobEntry> unsampled = new ArrayDeque<>();
    private Size level = Host.sharedMemory().orElse(Size.ZERO);
    private boolean resting;

    public SharedMemoryHints(Platform platform, JobTable table, Supervisor supervisor) {
        this.table = table;
        this.supervisor = supervisor;
        timer = platform.timer(this::takeTurn);
    }

    public void start() {
        supervisor.whenAJobWorks(this::stopResting);
        planTurn();
    }

    private void stopResting() {
        if (resting) {
            planTurn();
        }
    }

    private void takeTurn() {
        if (unsampled.isEmpty()) {
            Size now = Host.sharedMemory().orElse(level);
            // A fall counts too, because one job's deleted file can hide another's new one.
            if (now.minus(level).exceeds(NOTABLE) || level.minus(now).exceeds(NOTABLE)) {
                level = now;
                unsampled.addAll(table.all());
            }
        }
        JobEntry next = unsampled.poll();
        if (next != null && next.job.isRunning()) {
            supervisor.deliver(next, LOOK);
        }
        planTurn();
    }

    private void planTurn() {
        resting = unsampled.isEmpty() && table.jobs().noneMatch(Job::isWorking);
        timer.setIn(resting ? WHILE_ALL_SLEEP : unsampled.isEmpty() ? WHILE_A_JOB_WORKS : BETWEEN_JOBS);
    }
}
