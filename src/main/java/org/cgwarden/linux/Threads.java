package org.cgwarden.linux;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Pools whose threads exist only while there is work, so that an idle agent has none. */
public final class Threads {
    private static final long LINGER_SECONDS = 5;

    private Threads() {}

    /** An idle thread takes a task if there is one; a new thread is made only if all are busy; after that it queues. */
    public static Executor pool(String name, int most, int nice) {
        LinkedTransferQueue<Runnable> queue = new LinkedTransferQueue<>();
        AtomicInteger threads = new AtomicInteger();
        return task -> {
            if (!queue.tryTransfer(task)) {
                queue.add(task);
                if (reserve(threads, most)) {
                    Thread thread = new Thread(() -> work(queue, threads, most, nice), name);
                    thread.setDaemon(true);
                    thread.start();
                }
            }
        };
    }

    private static boolean reserve(AtomicInteger threads, int most) {
        return threads.getAndUpdate(count -> Math.min(most, count + 1)) < most;
    }

    private static void work(LinkedTransferQueue<Runnable> queue, AtomicInteger threads, int most, int nice) {
        // A thread inherits the nice value of its creator, which may be the event thread.
        ThisProcess.setThreadNice(nice);
        do {
            try {
                for (Runnable task = next(queue); task != null; task = next(queue)) {
                    run(task);
                }
            } finally {
                threads.decrementAndGet();
            }
            // A task that was queued as this thread left may have found the pool full.
        } while (!queue.isEmpty() && reserve(threads, most));
    }

    private static @Nullable Runnable next(LinkedTransferQueue<Runnable> queue) {
        try {
            return queue.poll(LINGER_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException stop) {
            return null;
        }
    }

    private static void run(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException bug) {
            LoggerFactory.getLogger(Threads.class).error("a task failed; the other jobs go on", bug);
        }
    }
}
