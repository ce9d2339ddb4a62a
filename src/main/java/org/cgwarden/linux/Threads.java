package org.cgwarden.linux;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A pool whose threads end after 5 s without work, so that an idle agent has none. The thread that was busy last takes
 * the next task. If all threads are busy, the pool starts another. Once it has its most threads, tasks wait in a queue.
 */
public final class Threads implements Executor {
    private static final long LINGER_NANOS = Span.seconds(5).nanos();

    private final String name;
    private final int most;
    private final Priority priority;
    private final Queue<Runnable> waiting = new ArrayDeque<>();
    private final Deque<Worker> idle = new ArrayDeque<>();
    private int threads;

    private Threads(String name, int most, Priority priority) {
        this.name = name;
        this.most = most;
        this.priority = priority;
    }

    public static Executor pool(String name, int most) {
        return new Threads(name, most, Priority.NORMAL);
    }

    /** For short work that a kill has to wait for. */
    public static Executor urgentPool(String name, int most) {
        return new Threads(name, most, Priority.URGENT);
    }

    @Override
    public void execute(Runnable task) {
        Worker worker;
        synchronized (this) {
            worker = idle.pollFirst();
            if (worker != null) {
                worker.handed = task;
            } else if (threads == most) {
                waiting.add(task);
                return;
            } else {
                threads++;
            }
        }
        if (worker == null) {
            new Worker(task).thread.start();
        } else {
            LockSupport.unpark(worker.thread);
        }
    }

    private final class Worker implements Runnable {
        private final Thread thread = new Thread(this, name);
        private volatile @Nullable Runnable handed;

        Worker(Runnable first) {
            handed = first;
            thread.setDaemon(true);
        }

        @Override
        public void run() {
            // A thread inherits the priority of its creator, which may be the event thread.
            priority.applyToThisThread();
            for (Runnable task = handed; task != null; task = next()) {
                try {
                    task.run();
                } catch (RuntimeException | Error bug) {
                    LoggerFactory.getLogger(Threads.class).error("a task failed; the other jobs go on", bug);
                }
            }
        }

        private @Nullable Runnable next() {
            synchronized (Threads.this) {
                if (!waiting.isEmpty()) {
                    return waiting.remove();
                }
                handed = null;
                idle.addFirst(this);
            }
            long start = System.nanoTime();
            for (long left = LINGER_NANOS;
                    handed == null && left > 0;
                    left = LINGER_NANOS - (System.nanoTime() - start)) {
                LockSupport.parkNanos(left);
            }
            synchronized (Threads.this) {
                if (handed == null) {
                    idle.remove(this);
                    threads--;
                }
                return handed;
            }
        }
    }
}
