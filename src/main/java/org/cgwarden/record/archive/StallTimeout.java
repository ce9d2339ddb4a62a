package org.cgwarden.record.archive;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.cgwarden.linux.Threads;
import org.cgwarden.model.Span;

/**
 * Runs file operations on another thread, and abandons that thread once it makes no progress, as on a dead NFS mount.
 * Unlike {@code TimedCalls}, this class reuses its threads, because a listing makes one call for each record.
 */
final class StallTimeout {
    /**
     * Nothing can end a hung thread, so their number is bounded. There is room for all queries and some hung threads.
     */
    private static final Semaphore CALLS = new Semaphore(24);

    private static final Executor THREADS = Threads.pool("archive-reader", Integer.MAX_VALUE);

    private final Span limit;
    private Span progressAt = Span.ZERO;
    private boolean givenUp;

    StallTimeout(Span limit) {
        this.limit = limit;
    }

    @CanIgnoreReturnValue
    <T> T call(Callable<T> work) throws IOException {
        step(() -> {});
        if (!CALLS.tryAcquire()) {
            throw noAnswer();
        }
        FutureTask<T> result = new FutureTask<>(work);
        THREADS.execute(() -> {
            result.run();
            CALLS.release();
        });
        for (Span left = limit; left.nanos() > 0; left = timeLeft()) {
            try {
                return Objects.requireNonNull(
                        Uninterruptibles.getUninterruptibly(result, left.nanos(), TimeUnit.NANOSECONDS));
            } catch (TimeoutException late) {
                // The work may have made progress meanwhile.
            } catch (ExecutionException e) {
                Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
                Throwables.throwIfUnchecked(cause);
                throw cause instanceof IOException failure ? failure : new IOException(cause);
            }
        }
        throw noAnswer();
    }

    /** The work calls this to show progress. The step runs only if the caller is still waiting. */
    synchronized void step(Runnable step) throws IOException {
        if (givenUp) {
            throw noAnswer();
        }
        step.run();
        progressAt = Span.sinceBoot();
    }

    /** Gives up for good if no time is left. */
    private synchronized Span timeLeft() {
        Span left = progressAt.plus(limit).minus(Span.sinceBoot());
        givenUp = left.nanos() == 0;
        return left;
    }

    private static IOException noAnswer() {
        return new IOException("it does not answer");
    }
}
