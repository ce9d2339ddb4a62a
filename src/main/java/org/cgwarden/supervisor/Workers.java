package org.cgwarden.supervisor;

import com.google.common.collect.Maps;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Threads;
import org.cgwarden.model.Span;
import org.cgwarden.supervisor.Platform.Pool;
import org.cgwarden.tools.LogOnce;
import org.slf4j.LoggerFactory;

/** The real clocks, and the threads for whatever can block. */
@Singleton
public final class Workers implements Platform {
    private final LogOnce bugs = new LogOnce(LoggerFactory.getLogger(Workers.class));
    private final EventLoop loop;
    private final Map<Pool, Executor> pools = Maps.toMap(EnumSet.allOf(Pool.class), Workers::threadsFor);

    @Inject
    Workers(EventLoop loop) {
        this.loop = loop;
    }

    private static Executor threadsFor(Pool pool) {
        String name = pool.name().toLowerCase(Locale.ROOT);
        return switch (pool) {
            case CGROUPS, EVICTIONS -> Threads.pool(name, 32);
            case KILLS, CENSUSES -> Threads.urgentPool(name, 8);
            case STATE, SPARE_STATE -> Threads.urgentPool(name, 4);
            case GPUS, HISTORY, LOGS -> Threads.pool(name, 1);
            case SURVEYS, QUESTIONS, NOTES -> Threads.pool(name, 4);
        };
    }

    @Override
    public Span now() {
        return Span.sinceBoot();
    }

    @Override
    public Instant date() {
        return Instant.now();
    }

    @Override
    public void reportBug(RuntimeException bug) {
        bugs.error(bug.getClass(), "a job's step failed, and is tried again", bug);
    }

    @Override
    public Timer timer(Runnable task) {
        return loop.timer(task)::setIn;
    }

    @Override
    public <T> void offload(Pool pool, Callable<T> work, Consumer<T> done, Consumer<RuntimeException> failed) {
        Objects.requireNonNull(pools.get(pool)).execute(() -> {
            try {
                T result = work.call();
                loop.execute(() -> done.accept(result));
            } catch (Exception | LinkageError | StackOverflowError failure) {
                loop.execute(() -> failed.accept(
                        failure instanceof RuntimeException plain ? plain : new CompletionException(failure)));
            }
        });
    }
}
