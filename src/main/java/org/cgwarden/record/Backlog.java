package org.cgwarden.record;

import java.util.concurrent.atomic.AtomicLong;

/** Counts the records that one store has yet to get, also while its writer hangs. */
public final class Backlog {
    private final AtomicLong waiting = new AtomicLong();

    /** What the writer's pass under way has yet to deal with. Later records belong to the next. */
    private long inPass;

    public void add(long records) {
        waiting.addAndGet(records);
    }

    public long size() {
        return waiting.get();
    }

    public void beginPass() {
        inPass = waiting.get();
    }

    public void passed(long records) {
        long counted = Math.min(records, inPass);
        inPass -= counted;
        waiting.addAndGet(-counted);
    }

    /** Whatever the pass did not meet is no longer in the history. */
    public void endPass() {
        passed(inPass);
    }
}
