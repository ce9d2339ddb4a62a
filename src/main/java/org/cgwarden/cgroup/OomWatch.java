package org.cgwarden.cgroup;

import org.cgwarden.model.host.Pid;
import org.cgwarden.model.usage.OomEvidence;

/** Listens for a job's memory running out. Close it before the cgroups are removed. */
public interface OomWatch extends AutoCloseable {
    /** Takes in the pending events, and gives all the evidence so far. The handler must call this, on the loop. */
    OomEvidence read();

    /** Listens in a watched job's step too, given a process that is in it. May be called from any thread. */
    void follow(Pid process);

    /** Whether the kernel could also tell when memory comes near the limit, and has not been asked to. */
    default boolean lacksWarning() {
        return false;
    }

    /** Blocks. */
    default void askForWarning() {}

    @Override
    void close();
}
