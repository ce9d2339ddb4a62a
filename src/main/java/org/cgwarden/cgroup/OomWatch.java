package org.cgwarden.cgroup;

import org.cgwarden.model.Span;
import org.cgwarden.model.usage.OomEvidence;

/** Listens for a job's memory running out. Close it before the cgroups are removed. */
public interface OomWatch extends AutoCloseable {
    /**
     * Reads the pending events, and returns all the evidence so far. The handler must call this, on the event thread.
     */
    OomEvidence read();

    /**
     * When the watch last began to listen to a step whose memory may already have run out. The watch may have missed an
     * event before that time.
     */
    default Span deafUntil() {
        return Span.ZERO;
    }

    /** Whether the kernel can warn when the job's memory comes near the limit, and has not yet been asked to. */
    default boolean lacksWarning() {
        return false;
    }

    /** Asks the kernel for that warning. Blocks. */
    default void askForWarning() {}

    @Override
    void close();
}
