package org.cgwarden.supervisor;

import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Set;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.Inotify;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.observe.Snapshot.Part;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Samples the jobs whenever the node's shared memory changes. A job's usual samples can be minutes apart. If a file in
 * a tmpfs came and went between them, the kernel's counters could not tell it from cache, and the job would be advised
 * a limit that kills it.
 *
 * <p>The kernel gives no notice of such a change, so this class polls. It rests while all jobs sleep, until one of them
 * is found at work or a file appears in /dev/shm. Only the event thread calls it.
 */
public final class SharedMemoryHints implements Inotify.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(SharedMemoryHints.class);
    private static final Path USUAL_TMPFS = Path.of("/dev/shm");
    private static final Span POLL = Span.millis(100);
    private static final Span POLL_AT_REST = Span.seconds(5);
    private static final Span ALERT_FOR = Span.seconds(2);

    /** Bounds the agent's work on a full node whose shared memory never stops changing. */
    private static final Span BETWEEN_JOBS = Span.millis(10);

    /** The margin of any advice has room for a smaller file. */
    private static final Size NOTABLE = Size.mebibytes(16);

    private static final Event LOOK = new Event.Look(Set.of(Part.CPU, Part.USAGE));

    private final EventLoop loop;
    private final JobTable table;
    private final Supervisor supervisor;
    private final EventLoop.Timer timer;
    private final Queue<JobEntry> unsampled = new ArrayDeque<>();
    private @Nullable Inotify newFiles;
    private Size level = Host.sharedMemory().orElse(Size.ZERO);
    private Span alertUntil = Span.ZERO;
    private boolean resting;

    public SharedMemoryHints(EventLoop loop, JobTable table, Supervisor supervisor) {
        this.loop = loop;
        this.table = table;
        this.supervisor = supervisor;
        timer = loop.timer(this::takeTurn);
    }

    public void start() {
        supervisor.whenAJobWorks(this::stopResting);
        planTurn();
    }

    @Override
    public void heard(int what, Path file) {
        stayAlert();
        stopResting();
    }

    @Override
    public void overflowed() {
        heard(Inotify.MADE, USUAL_TMPFS);
    }

    private void stayAlert() {
        alertUntil = Span.sinceBoot().plus(ALERT_FOR);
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
                stayAlert();
            }
        }
        JobEntry next = unsampled.poll();
        if (next != null && next.job.isRunning()) {
            supervisor.deliver(next, LOOK);
        }
        planTurn();
    }

    private void planTurn() {
        resting = unsampled.isEmpty()
                && Span.sinceBoot().exceeds(alertUntil)
                && table.jobs().noneMatch(Job::isWorking);
        timer.setIn(resting ? POLL_AT_REST : unsampled.isEmpty() ? POLL : BETWEEN_JOBS);
        listenWhileResting();
    }

    /** At other times a job that makes many files would only flood the event thread. */
    private void listenWhileResting() {
        try {
            newFiles = newFiles == null ? new Inotify(loop, this) : newFiles;
            if (resting) {
                newFiles.watch(USUAL_TMPFS, Inotify.MADE);
            } else {
                newFiles.forget(USUAL_TMPFS);
            }
        } catch (SystemError refused) {
            LOG.debug("new files in /dev/shm are noticed by the clock alone", refused);
        }
    }
}
