package org.cgwarden.supervisor;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.model.Span;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/** A job in the supervisor's table, with what the supervisor holds open for it. Only the event thread touches it. */
final class JobEntry {
    /** The event for news of the job's steps. It reads no counter. */
    static final Event STIRRED = new Event.Look(Set.of());

    private record Waiter(Predicate<Job> condition, CompletableFuture<Job> future) {}

    /** Serves requests of one kind one after another, so that each answer tells of its own request alone. */
    static final class Turns {
        private CompletableFuture<?> last = CompletableFuture.completedFuture(true);

        <T> CompletableFuture<T> take(Supplier<CompletableFuture<T>> request) {
            CompletableFuture<?> before = last;
            CompletableFuture<Boolean> over = new CompletableFuture<>();
            last = over;
            return before.thenCompose(free -> request.get()).whenComplete((answer, failure) -> over.complete(true));
        }
    }

    final JobReader reader;
    final CpuTimer cpuTimer;
    final Platform.Timer timer;
    final Turns updates = new Turns();
    final Turns suspensions = new Turns();
    private final List<Waiter> waiters = new ArrayList<>();

    /** Only the supervisor's step sets it. */
    Job job;

    Span wakeAt = Span.UNLIMITED;
    Span sampledAt = Span.ZERO;
    BooleanSupplier wanted = () -> true;
    Runnable forgetLauncher = () -> {};
    boolean awaitsRetry;

    @Nullable
    RuntimeException rejection;

    @Nullable
    RuntimeException freezeFailure;

    JobEntry(Job job, Platform platform, Kernel kernel, StepWatch.Source steps, BiConsumer<JobEntry, Event> deliver) {
        this.job = job;
        Event notified = new Event.Look(Set.of(Snapshot.Part.OOM, Snapshot.Part.EXISTENCE));
        Event rang = new Event.Look(Set.of(Snapshot.Part.CPU));
        reader = new JobReader(
                platform,
                kernel,
                job,
                () -> deliver.accept(this, notified),
                () -> steps.watch(job.facts(), () -> deliver.accept(this, STIRRED)));
        cpuTimer = new CpuTimer(platform, kernel, () -> deliver.accept(this, rang));
        timer = platform.timer(() -> {
            wakeAt = Span.UNLIMITED;
            deliver.accept(this, this.job.wake(platform.now()));
        });
    }

    /** Completes, on the event thread, with the first job that meets the condition. */
    CompletableFuture<Job> when(Predicate<Job> condition) {
        if (condition.test(job)) {
            return CompletableFuture.completedFuture(job);
        }
        Waiter waiter = new Waiter(condition, new CompletableFuture<>());
        waiters.add(waiter);
        return waiter.future;
    }

    void answerWaiters() {
        // An answer may lead to further steps.
        for (Waiter waiter : List.copyOf(waiters)) {
            if (waiter.condition.test(job) && waiters.remove(waiter)) {
                waiter.future.complete(job);
            }
        }
    }
}
