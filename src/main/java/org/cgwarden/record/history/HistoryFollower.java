package org.cgwarden.record.history;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.tools.Backoff;
import org.cgwarden.tools.LogOnce;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies this node's history to a shared store, on a thread of its own that nothing waits for. */
public abstract class HistoryFollower implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HistoryFollower.class);

    /** The pauses after a failure. Each has a random part, so that nodes do not retry together. The longest is 20 s. */
    private static final Backoff RETRIES = new Backoff(Span.millis(250), Span.seconds(16));

    private final String store;
    private final String name;
    private final Path cursorFile;
    private final History history;
    private final Thread thread;
    private final LogOnce faults = new LogOnce(LOG);
    private final AtomicLong waiting = new AtomicLong();
    private final AtomicLong lost = new AtomicLong();

    /** Has a permit once a record was added. */
    private final Semaphore added = new Semaphore(0);

    private @Nullable Cursor cursor;
    private boolean counted;

    /** {@code store} is "archive" or "database", and {@code name} says which one, for the log. */
    protected HistoryFollower(String store, String name, Path stateDir, History history) {
        this.store = store;
        this.name = name;
        this.history = history;
        cursorFile = stateDir.resolve(store + ".cursor");
        thread = new Thread(this::run, store);
        thread.setDaemon(true);
    }

    /** Sends what the store lacks, and moves the cursor. It is called again after a failure. */
    protected abstract void send() throws IOException;

    /** Returns when it is time to send again. */
    protected abstract void rest() throws InterruptedException;

    /** What the admin can do, for the end of the log's line about a failure. */
    protected String remedy() {
        return "";
    }

    /** Starts sending, first the records that earlier agents left unsent. */
    public void start() {
        history.followers().add(this);
        thread.start();
    }

    private void run() {
        try {
            for (Span pause = Span.ZERO; !thread.isInterrupted(); ) {
                added.drainPermits();
                if (tryToSend()) {
                    pause = Span.ZERO;
                    rest();
                } else {
                    pause = RETRIES.after(pause);
                    TimeUnit.NANOSECONDS.sleep(
                            Backoff.jittered(pause, ThreadLocalRandom.current()).nanos());
                }
            }
        } catch (InterruptedException closed) {
            thread.interrupt();
        }
    }

    private boolean tryToSend() {
        try {
            if (!counted) {
                recount();
            }
            send();
            if (cursor().waitingOwners().isEmpty()) {
                caughtUp();
            }
            return true;
        } catch (IOException | RuntimeException e) {
            logFault("records", e);
            return false;
        }
    }

    private void caughtUp() throws IOException {
        // A damaged line is counted and never sent, so the running count can drift.
        if (waiting.get() != 0) {
            recount();
        }
        history.releaseKeptFiles();
        if (faults.clearAll()) {
            LOG.info("{} has caught up{}", name, lost() == 0 ? "" : ", except for " + lost() + " that were lost");
        }
    }

    private void recount() throws IOException {
        AtomicLong before = new AtomicLong();
        // Read the count and take the snapshot under one lock, or a record added in between would count twice.
        try (HistorySnapshot snapshot = history.locked(() -> {
            before.set(waiting.get());
            return snapshot();
        })) {
            waiting.addAndGet(cursor().countUnsent(snapshot, snapshot.size()) - before.get());
        }
        counted = true;
    }

    protected final void logFault(String whose, Exception failure) {
        String cause = FileFaults.withFile(failure);
        if (!thread.isInterrupted()) {
            faults.warn(
                    whose + cause, "cannot write to {} ({}): {} wait in the history{}", name, cause, whose, remedy());
        }
    }

    protected final HistorySnapshot snapshot() throws IOException {
        return history.wholeSnapshot();
    }

    protected final synchronized Cursor cursor() {
        if (cursor == null) {
            cursor = Cursor.load(cursorFile);
        }
        return cursor;
    }

    /** {@code sent} is the number of records that no longer wait. */
    protected final synchronized void moveCursor(Cursor next, long sent) {
        cursor = next;
        waiting.addAndGet(-sent);
    }

    protected final void saveCursor() {
        try {
            cursor().save(cursorFile);
        } catch (IOException e) {
            LOG.debug("cannot save {}, so the next agent will send some records again", cursorFile, e);
        }
    }

    /** Sends the whole history again, to a store that is new or was restored from a backup. */
    protected final void startAfresh() throws IOException {
        moveCursor(Cursor.START, 0);
        saveCursor();
        recount();
    }

    /** Returns once a record was added since the last sending began, or the time is up. */
    protected final void awaitRecord(Span most) throws InterruptedException {
        added.tryAcquire(most.nanos(), TimeUnit.NANOSECONDS);
    }

    void recordAdded() {
        waiting.incrementAndGet();
        if (added.availablePermits() == 0) {
            added.release();
        }
    }

    /** Notes that the history has deleted records that the store lacks. */
    void dropped(long records, Size bound) {
        waiting.addAndGet(-records);
        lost.addAndGet(records);
        LOG.error(
                "{} will never reach {}: the history keeps no more than {} for it",
                Text.count(records, "record"),
                name,
                bound);
    }

    public String store() {
        return store;
    }

    /** How many records the store has yet to get. Never blocks. */
    public long waiting() {
        return Math.max(0, waiting.get());
    }

    /** How many records the store will never get, since this agent started. Never blocks. */
    public long lost() {
        return lost.get();
    }

    /** How many records the store has refused for their content, and the node keeps. Never blocks. */
    public long setAside() {
        return 0;
    }

    /** Does not wait for the thread. The next agent sends what is left. */
    @Override
    public void close() {
        history.followers().remove(this);
        thread.interrupt();
    }
}
