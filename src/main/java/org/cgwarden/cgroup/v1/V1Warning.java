package org.cgwarden.cgroup.v1;

import java.util.concurrent.atomic.AtomicBoolean;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * Notices when a job's memory crosses three quarters of its limit, in time to see which processes hold the memory. Any
 * thread may call.
 */
final class V1Warning {
    /** File cache can cross the threshold again and again, so the warning stops after this many crossings. */
    private static final int MOST_HEARD = 32;

    private final AtomicBoolean asked = new AtomicBoolean();
    private @Nullable Fd events;
    private EventLoop.@Nullable Watch watch;
    private @Nullable Span heardAt;
    private int left = MOST_HEARD;

    boolean wasAsked() {
        return asked.get();
    }

    void ask(V1Memory cgroup, EventLoop loop, Runnable handler) {
        Size limit = asked.getAndSet(true)
                ? Size.UNLIMITED
                : cgroup.limit(V1Memory.LIMIT).orElse(Size.UNLIMITED);
        if (!limit.isUnlimited() && !Fd.areScarce()) {
            keep(cgroup.subscribe(new Size(limit.bytes() / 4 * 3)), loop, handler);
        }
    }

    private synchronized void keep(Fd subscribed, EventLoop loop, Runnable handler) {
        events = subscribed;
        if (left == 0) {
            close();
        } else {
            watch = loop.watch(subscribed, Fd.READABLE, handler);
        }
    }

    synchronized @Nullable Span heardAt() {
        if (events != null && left > 0 && events.takeCount() > 0) {
            heardAt = Span.sinceBoot();
            left--;
            if (left == 0) {
                close();
            }
        }
        return heardAt;
    }

    synchronized void close() {
        left = 0;
        if (watch != null) {
            watch.cancel();
            watch = null;
        }
        if (events != null) {
            events.close();
        }
    }
}
