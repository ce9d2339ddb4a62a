package org.cgwarden.supervisor;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.Snapshot;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** A job in the supervisor's table, with what the supervisor holds open for it. Only the event thread touches it. */
final class Entry {
    private record Waiter(Predicate<Job> condition, CompletableFuture<Job> future) {}

    final UsageProbe probe;
    final CpuTimer cpuTimer;
    final Platform.Timer timer;
    private final List<Waiter> waiters = new ArrayList<>();

    /** Only {@link Supervisor#apply} sets it. */
    Job job;

    Span wakeAt = Span.UNLIMITED;
    Span sampledAt = Span.ZERO;
    BooleanSupplier wanted = () -> true;
    Runnable forgetLauncher = () -> {};

    /** Whether the job is salvaged, and will give way to its real state once the disk yields that. */
    boolean awaitsState;

    @Nullable
    RuntimeException rejection;

    Entry(Job job, Platform platform, Kernel kernel, BiConsumer<Entry, Event> apply) {
        this.job = job;
        Event notified = new Event.Look(Set.of(Snapshot.Part.OOM, Snapshot.Part.EXISTENCE));
        Event rang = new Event.Look(Set.of(Snapshot.Part.CPU));
        probe = new UsageProbe(
                platform,
                kernel,
                kernel.cgroupOf(CgroupName.of(job.facts()), job.foreign()),
                () -> apply.accept(this, notified));
        cpuTimer = new CpuTimer(platform, kernel, () -> apply.accept(this, rang));
        timer = platform.timer(() -> {
            wakeAt = Span.UNLIMITED;
            apply.accept(this, this.job.agenda().wake(platform.now()));
        });
    }

    /** The real state would undo a change, and the job could then be killed at a limit that had been raised. */
    void refuseChangesIfAwaitingState() {
        if (awaitsState && job.isRunning()) {
            throw Refusal.ofNode(
                    "the state of " + job + " cannot be read just now: mend agent.state-dir, and try again");
        }
    }

    /** Completes, on the event thread, with the first job that meets the condition. */
    CompletableFuture<Job> when(Predicate<Job> condition) {
        Waiter waiter = new Waiter(condition, new CompletableFuture<>());
        waiters.add(waiter);
        answerWaiters();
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
