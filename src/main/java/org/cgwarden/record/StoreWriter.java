package org.cgwarden.record;

import java.util.concurrent.Semaphore;

/** Carries this node's history to a shared store, on a thread of its own that nothing waits for. */
public abstract class StoreWriter implements AutoCloseable {
    protected final Backlog backlog = new Backlog();

    /** Has a permit once a record was added. */
    protected final Semaphore added = new Semaphore(0);

    private final Thread thread;

    protected StoreWriter(String name) {
        thread = new Thread(this::run, name);
        thread.setDaemon(true);
    }

    protected abstract void writeUntilInterrupted() throws InterruptedException;

    private void run() {
        try {
            writeUntilInterrupted();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Begins with whatever earlier agents left undone. */
    public void start() {
        thread.start();
    }

    /** Call after each append to the history. Never blocks. */
    public void recordAdded() {
        backlog.add(1);
        if (added.availablePermits() == 0) {
            added.release();
        }
    }

    /** How many records the store has yet to get. Never blocks. */
    public long waiting() {
        return backlog.size();
    }

    /** Does not wait: the next writer finishes what this one began. */
    @Override
    public void close() {
        thread.interrupt();
    }
}
