package org.cgwarden.linux;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The event thread. It sleeps in epoll until a descriptor is ready, a timer is due or another thread hands it a task.
 * It owns all jobs, so nothing that it runs may wait for a disk, a scheduler or a cgroup write: every kill would wait
 * too. Any thread may call {@link #execute} and {@link #watch}, but only the event thread may use timers.
 */
@SuppressWarnings("ByteBufferBackingArray") // A struct is always a whole array.
public final class EventLoop implements Executor {
    private static final Logger LOG = LoggerFactory.getLogger(EventLoop.class);
    private static final int ADD = 1;
    private static final int REMOVE = 2;
    private static final int MONOTONIC = 1;
    private static final int BATCH = 64;
    private static final long SECOND = 1_000_000_000L;

    private final Fd epoll = new Fd(Native.checked(Native.C.epoll_create1(Native.CLOEXEC), "make an epoll"));
    private final Fd wakeUp = Fd.eventCounter();
    private final Fd clock = new Fd(
            Native.checked(Native.C.timerfd_create(MONOTONIC, Native.CLOEXEC | Native.NONBLOCK), "make a timer"));
    private final Map<Long, Runnable> handlers = new ConcurrentHashMap<>();
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final NavigableSet<Timer> timers = new TreeSet<>();
    private final AtomicLong serials = new AtomicLong();
    private final AtomicBoolean asleep = new AtomicBoolean();
    private @Nullable Timer armedFor;
    private volatile boolean stopped;

    public EventLoop() {
        watch(wakeUp, Fd.READABLE, wakeUp::takeCount);
        watch(clock, Fd.READABLE, clock::takeCount);
    }

    /** A descriptor in the loop. Cancel it before closing the descriptor. */
    public interface Watch {
        void cancel();
    }

    /** A task that runs once when it is due, and can be set again. */
    public final class Timer implements Comparable<Timer> {
        private final long serial = serials.incrementAndGet();
        private final Runnable task;
        private long due;

        private Timer(Runnable task) {
            this.task = task;
        }

        /** Replaces any earlier setting. With an unlimited delay, the task never runs. */
        public void setIn(Span delay) {
            cancel();
            if (!delay.isUnlimited()) {
                due = new Span(System.nanoTime()).plus(delay).nanos();
                timers.add(this);
            }
        }

        public void cancel() {
            timers.remove(this);
            if (equals(armedFor)) {
                armedFor = null;
            }
        }

        @Override
        public int compareTo(Timer other) {
            return due != other.due ? Long.compare(due, other.due) : Long.compare(serial, other.serial);
        }
    }

    public Timer timer(Runnable task) {
        return new Timer(task);
    }

    /** Runs the task at each interval, until the result is cancelled. */
    public Watch every(Span interval, Runnable task) {
        Timer[] timer = new Timer[1];
        timer[0] = timer(() -> {
            timer[0].setIn(interval);
            task.run();
        });
        timer[0].setIn(interval);
        return timer[0]::cancel;
    }

    public Watch watch(Fd fd, int events, Runnable handler) {
        // Events carry a serial and not the descriptor, whose number may be reused within one batch.
        long serial = serials.incrementAndGet();
        ByteBuffer event = Native.struct(Abi.HERE.epollEventSize());
        event.putInt(0, events).putLong(Abi.HERE.epollDataOffset(), serial);
        handlers.put(serial, handler);
        if (Native.C.epoll_ctl(epoll.number(), ADD, fd.number(), event.array()) < 0) {
            SystemError error = Native.failure("watch a descriptor");
            handlers.remove(serial);
            throw error;
        }
        return () -> {
            if (handlers.remove(serial) != null) {
                Native.C.epoll_ctl(epoll.number(), REMOVE, fd.number(), event.array());
            }
        };
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        if (asleep.getAndSet(false)) {
            wakeUp.addCount();
        }
    }

    /** Runs on the calling thread until {@link #stop}. */
    public void run() {
        int size = Abi.HERE.epollEventSize();
        ByteBuffer events = Native.struct(size * BATCH);
        while (!stopped) {
            armClock();
            asleep.set(true);
            int ready = Native.C.epoll_wait(epoll.number(), events.array(), BATCH, tasks.isEmpty() ? -1 : 0);
            asleep.set(false);
            for (int i = 0; i < ready; i++) {
                guarded(handlers.get(events.getLong(i * size + Abi.HERE.epollDataOffset())));
            }
            runDueTimers();
            // Run only a few tasks in each turn, so that a flood of requests cannot keep an alarm waiting.
            for (int i = 0; i < 8; i++) {
                guarded(tasks.poll());
            }
        }
    }

    public void stop() {
        execute(() -> stopped = true);
    }

    private void runDueTimers() {
        long now = System.nanoTime();
        while (!timers.isEmpty() && timers.first().due <= now) {
            Timer timer = timers.first();
            timer.cancel();
            guarded(timer.task);
        }
    }

    private void armClock() {
        if (!timers.isEmpty() && !timers.first().equals(armedFor)) {
            armedFor = timers.first();
            long delay = Math.max(1, armedFor.due - System.nanoTime());
            Native.C.timerfd_settime(clock.number(), 0, new long[] {0, 0, delay / SECOND, delay % SECOND}, 0);
        }
    }

    private static void guarded(@Nullable Runnable task) {
        try {
            if (task != null) {
                task.run();
            }
        } catch (RuntimeException | Error bug) {
            LOG.error("an event failed; the other jobs go on", bug);
        }
    }
}
