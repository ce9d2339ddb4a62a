package org.cgwarden.linux;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Calls into a driver, which can hang for good. A caller waits only so long, and none waits behind a call that has hung. */
final class Bounded {
    private static final Logger LOG = LoggerFactory.getLogger(Bounded.class);

    private final String name;
    private final Span patience;
    private final Executor thread;
    private Future<?> last = CompletableFuture.completedFuture(true);
    private boolean failing;

    Bounded(String name, Span patience) {
        this.name = name;
        this.patience = patience;
        thread = Threads.pool(name, 1);
    }

    /** Empty if the call fails or is late. */
    synchronized <T> Optional<T> call(Supplier<T> work) {
        if (!last.isDone()) {
            return Optional.empty();
        }
        CompletableFuture<T> call = CompletableFuture.supplyAsync(work, thread);
        last = call;
        try {
            T result = call.get(patience.nanos(), TimeUnit.NANOSECONDS);
            failing = false;
            return Optional.of(result);
        } catch (ExecutionException | TimeoutException | InterruptedException failed) {
            if (!failing) {
                LOG.warn(
                        "{}: {}; its figures are unknown meanwhile",
                        name,
                        failed.getCause() == null
                                ? "the driver does not answer"
                                : Text.quote(String.valueOf(failed.getCause().getMessage())));
            }
            failing = true;
            return Optional.empty();
        }
    }
}
