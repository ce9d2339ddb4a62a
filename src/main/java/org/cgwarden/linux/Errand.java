package org.cgwarden.linux;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.cgwarden.model.Span;

/** A reading that can hang. Callers share the one under way, so a hang costs one thread, and one wait. */
public final class Errand<T> {
    private final Executor thread;
    private final Span patience;
    private final Supplier<T> reading;
    private CompletableFuture<?> underWay = CompletableFuture.completedFuture(true);
    private CompletableFuture<Optional<T>> answer = CompletableFuture.completedFuture(Optional.empty());

    public Errand(String name, Span patience, Supplier<T> reading) {
        thread = Threads.pool(name, 1);
        this.patience = patience;
        this.reading = reading;
    }

    /** Gives nothing if the reading fails or is late. */
    public synchronized CompletableFuture<Optional<T>> send() {
        if (underWay.isDone()) {
            CompletableFuture<T> next = CompletableFuture.supplyAsync(reading, thread);
            underWay = next;
            answer = next.thenApply(Optional::of)
                    .exceptionally(failure -> Optional.empty())
                    .completeOnTimeout(Optional.empty(), patience.nanos(), TimeUnit.NANOSECONDS);
        }
        return answer;
    }
}
