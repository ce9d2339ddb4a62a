package org.cgwarden.supervisor;

import java.time.Instant;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.cgwarden.model.Span;

/** The supervisor's clocks and threads. Everything here is called, and calls back, on the event thread. */
public interface Platform {
    /** Each thing that can hang has a pool of its own, so that it holds up no other work. */
    enum Pool {
        CGROUPS,
        KILLS,
        CENSUSES,
        SURVEYS,
        GPUS,
        EVICTIONS,
        STATE,
        SPARE_STATE,
        /** One thread. */
        HISTORY,
        /** One thread. */
        LOGS,
        QUESTIONS,
        NOTES
    }

    /** Runs its task once, when it is due. Setting it replaces any earlier setting; unlimited never comes. */
    interface Timer {
        void setIn(Span delay);
    }

    /** As {@link Span#sinceBoot}. */
    Span now();

    Instant date();

    Timer timer(Runnable task);

    /** Tells of an exception that should not be. The agent goes on. */
    void reportBug(RuntimeException bug);

    /** Runs the work in the pool, and then calls {@code done} or {@code failed} on the event thread. */
    <T> void offload(Pool pool, Callable<T> work, Consumer<T> done, Consumer<RuntimeException> failed);
}
