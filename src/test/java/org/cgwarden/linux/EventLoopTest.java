package org.cgwarden.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import org.cgwarden.model.Span;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class EventLoopTest {
    private final EventLoop loop = new EventLoop();
    private final List<String> seen = new ArrayList<>();

    @Test
    void timersRunInOrderUnlessCancelledOrSetAgain() {
        EventLoop.Timer cancelled = loop.timer(() -> seen.add("cancelled"));
        EventLoop.Timer postponed = loop.timer(() -> {
            seen.add("postponed");
            loop.stop();
        });
        cancelled.setIn(Span.ZERO);
        postponed.setIn(Span.ZERO);
        loop.timer(() -> seen.add("never")).setIn(Span.UNLIMITED);
        loop.timer(() -> seen.add("first")).setIn(Span.millis(1));
        postponed.setIn(Span.millis(20));
        cancelled.cancel();

        loop.run();

        assertThat(seen).containsExactly("first", "postponed");
    }

    @Test
    void aTaskThatFailsStopsNoOther() {
        loop.execute(() -> {
            throw new IllegalStateException("a bug in one job's handling");
        });
        loop.timer(() -> {
                    throw new StackOverflowError();
                })
                .setIn(Span.ZERO);
        loop.execute(() -> {
            throw new NoClassDefFoundError("an upgrade has removed a library");
        });
        loop.execute(() -> seen.add("next"));
        loop.stop();

        loop.run();

        assertThat(seen).containsExactly("next");
    }

    @Test
    void aDueTimerDoesNotWaitForAFloodOfTasks() {
        IntStream.range(0, 1000).forEach(n -> loop.execute(() -> seen.add("task")));
        loop.execute(loop::stop);
        loop.timer(() -> seen.add("alarm")).setIn(Span.ZERO);

        loop.run();

        assertThat(seen.indexOf("alarm")).isBetween(0, 16);
    }

    @Test
    void noTaskIsLostBetweenTheLoopAndAPool() {
        Executor pool = Threads.pool("test", 3);
        int tasks = 20_000;
        IntStream.range(0, tasks)
                .forEach(n -> CompletableFuture.supplyAsync(() -> "task " + n, pool)
                        .thenAcceptAsync(
                                result -> {
                                    seen.add(result);
                                    if (seen.size() == tasks) {
                                        loop.stop();
                                    }
                                },
                                loop));

        loop.run();

        assertThat(Set.copyOf(seen)).hasSize(tasks);
    }
}
