package org.cgwarden.record;

import java.util.concurrent.atomic.AtomicLong;

/** Counts the records that one store has yet to get, also while its writer hangs. */
final class Backlog {
    private final AtomicLong waiting = new AtomicLong();

    /** What the writer's pass under way has yet to deal with. Later records belong to the next. */
    private long inPass;

    void add(long records) {
        waiting.addAndGet(records);
    }

    long size() {
        return waiting.get();
    }

    void beginPass() {
        inPass = waiting.get();
    }

    void passed(long records) {
        long counted = Math.min(records, inPass);
        inPass -= counted;
        waiting.addAndGet(-counted);
    }

    /** Whatever the pass did not meet is no longer in the history. */
    void endPass() {
        passed(inPass);
    }
}
