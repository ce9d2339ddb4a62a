package org.cgwarden.record.archive;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.io.function.IOSupplier;

/** Runs file operations on another thread, and leaves it behind once it stops making progress, as on a dead NFS mount. */
final class StallTimeout implements AutoCloseable {
    private static final int MOST_HUNG = 8;

    /** Nothing can end a hung thread, so their number is bounded for the whole process. */
    private static final AtomicInteger HUNG = new AtomicInteger();

    private final Duration limit;
    private final AtomicLong steps = new AtomicLong();
    private final ExecutorService worker = Executors.newSingleThreadExecutor(new ThreadFactoryBuilder()
            .setNameFormat("archive-reader")
            .setDaemon(true)
            .build());
    private volatile boolean lost;

    StallTimeout(Duration limit) {
        this.limit = limit;
    }

    <T> T call(IOSupplier<T> work) throws IOException {
        if (lost || HUNG.get() >= MOST_HUNG) {
            throw noAnswer();
        }
        Future<T> result = worker.submit(work::get);
        while (true) {
            long before = steps.get();
            try {
                return result.get(limit.toMillis(), TimeUnit.MILLISECONDS);
            } catch (TimeoutException e) {
                if (giveUpUnlessPast(before)) {
                    throw noAnswer();
                }
            } catch (ExecutionException e) {
                Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
                Throwables.throwIfUnchecked(cause);
                throw cause instanceof IOException failure ? failure : new IOException(cause);
            } catch (InterruptedException e) {
                giveUp();
                Thread.currentThread().interrupt();
                throw new InterruptedIOException();
            }
        }
    }

    /** For the work to call: counts as progress, and runs the step only while the caller still waits. */
    synchronized void step(Runnable step) throws IOException {
        if (lost) {
            throw noAnswer();
        }
        step.run();
        steps.incrementAndGet();
    }

    private synchronized boolean giveUpUnlessPast(long before) {
        if (steps.get() == before) {
            giveUp();
        }
        return lost;
    }

    private synchronized void giveUp() {
        lost = true;
        HUNG.incrementAndGet();
        worker.execute(HUNG::decrementAndGet);
    }

    private static IOException noAnswer() {
        return new IOException("it does not answer");
    }

    @Override
    public void close() {
        worker.shutdown();
    }
}
