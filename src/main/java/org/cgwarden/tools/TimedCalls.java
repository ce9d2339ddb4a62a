package org.cgwarden.tools;

import com.google.common.base.Suppliers;
import com.google.common.base.Throwables;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOSupplier;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;

/**
 * Runs calls that may hang for ever, such as those to a driver, a name service or a file on a dead server. Each call
 * runs on a thread of its own, which the caller leaves behind when its time is up. Nothing can end a hung thread, so
 * only one call for each key is under way at a time, and the number of calls is bounded.
 */
public final class TimedCalls<T> {
    private final String threadName;
    private final int mostUnderWay;
    private final Size stack;
    private final Map<Object, Call<T>> underWay = new HashMap<>();

    public TimedCalls(String threadName, int mostUnderWay) {
        this(threadName, mostUnderWay, Size.ZERO);
    }

    /** A {@code stack} of zero is the JVM's usual one. */
    public TimedCalls(String threadName, int mostUnderWay, Size stack) {
        this.stack = stack;
        this.threadName = threadName;
        this.mostUnderWay = mostUnderWay;
    }

    /**
     * Begins the work, or shares the call that is under way for that key. If too many calls are under way, the call
     * fails at once.
     */
    public synchronized Call<T> start(Object key, IOSupplier<T> work) {
        Call<T> earlier = underWay.get(key);
        if (earlier != null) {
            return earlier;
        }
        Call<T> call = new Call<>();
        if (underWay.size() >= mostUnderWay) {
            call.result.completeExceptionally(noAnswer());
        } else {
            Thread thread = new Thread(null, () -> run(key, work, call), threadName, stack.bytes());
            thread.setDaemon(true);
            call.threadId = thread.getId();
            thread.start();
            underWay.put(key, call);
        }
        return call;
    }

    /**
     * For a result that callers cannot share, such as an open file. Fails at once while another call for that key is
     * under way. A result that comes too late is closed.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // Closing quietly cannot fail.
    public T callAlone(Object key, Span patience, IOSupplier<T> work) throws IOException {
        Call<T> call;
        synchronized (this) {
            if (underWay.containsKey(key)) {
                throw noAnswer();
            }
            call = start(key, work);
        }
        try {
            return call.await(patience);
        } catch (InterruptedIOException late) {
            call.result.thenAccept(result -> IOUtils.closeQuietly(result instanceof Closeable open ? open : null));
            throw late;
        }
    }

    private void run(Object key, IOSupplier<T> work, Call<T> call) {
        try {
            T result;
            try {
                result = work.get();
            } finally {
                // Free the key before the caller wakes, because it may call again at once.
                free(key);
            }
            call.result.complete(result);
        } catch (IOException | RuntimeException | Error failed) {
            call.result.completeExceptionally(failed);
        }
    }

    private synchronized void free(Object key) {
        underWay.remove(key);
    }

    private static InterruptedIOException noAnswer() {
        return new InterruptedIOException("it does not answer");
    }

    /** A wait that runs out throws {@link InterruptedIOException}. The work's own exception is passed on. */
    public static final class Call<T> {
        private final CompletableFuture<T> result = new CompletableFuture<>();
        private final Span began = Span.sinceBoot();
        private volatile long threadId;

        private Call() {}

        /**
         * The patience counts from the start of the call, so that nobody waits for a call that is already known to
         * hang.
         */
        public T await(Span patience) throws IOException {
            return awaitUntil(() -> began.plus(patience));
        }

        /** As {@link #await}, but empty if the call fails or is late. */
        public Optional<T> tryAwait(Span patience) {
            try {
                return Optional.of(await(patience));
            } catch (IOException | RuntimeException unknown) {
                return Optional.empty();
            }
        }

        /**
         * As {@link #awaitUntil}, but keeps waiting while the work is using CPU time, up to {@code mostCpu} in all.
         * Work that is only slow because the node is busy is therefore not taken for a hang.
         */
        public T awaitWhileAtWork(Supplier<Span> deadline, Span mostCpu) throws IOException {
            Supplier<Span> until = deadline;
            for (long used = 0; ; ) {
                try {
                    return awaitUntil(until);
                } catch (InterruptedIOException late) {
                    long before = used;
                    used = threadId == 0
                            ? 0
                            : ManagementFactory.getThreadMXBean().getThreadCpuTime(threadId);
                    if (result.isDone()) {
                        return awaitUntil(deadline);
                    }
                    if (used <= before || used > mostCpu.nanos()) {
                        throw late;
                    }
                    until = Suppliers.ofInstance(Span.sinceBoot().plus(mostCpu.dividedBy(5)));
                }
            }
        }

        /**
         * The deadline is on {@link Span#sinceBoot}'s clock. Work that makes progress may move the deadline during the
         * wait.
         */
        public T awaitUntil(Supplier<Span> deadline) throws IOException {
            while (true) {
                try {
                    return result.get(deadline.get().minus(Span.sinceBoot()).nanos(), TimeUnit.NANOSECONDS);
                } catch (TimeoutException late) {
                    if (!deadline.get().exceeds(Span.sinceBoot())) {
                        throw noAnswer();
                    }
                } catch (ExecutionException failed) {
                    Throwable cause = Objects.requireNonNullElse(failed.getCause(), failed);
                    Throwables.throwIfInstanceOf(cause, RuntimeException.class);
                    throw cause instanceof IOException same ? same : new IOException(cause.getMessage(), cause);
                } catch (InterruptedException stopped) {
                    Thread.currentThread().interrupt();
                    throw noAnswer();
                }
            }
        }
    }
}
