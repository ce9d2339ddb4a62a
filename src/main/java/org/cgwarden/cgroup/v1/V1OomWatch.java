package org.cgwarden.cgroup.v1;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Span;
import org.cgwarden.usage.OomEvidence;
import org.jspecify.annotations.Nullable;

/**
 * Tells a job's own limit from its pool's. The kernel notifies the cgroup that ran out and then all beneath it, so the
 * job's own limit is the one case in which the job hears more than its parent.
 */
final class V1OomWatch implements OomWatch {
    /** A notification reaches the job well within this time of reaching its parent. */
    private static final long DELIVERY_NANOS = Span.seconds(1).nanos();

    private final V1Memory job;
    private final boolean watched;
    private final Mounts mounts;
    private final EventLoop loop;
    private final Runnable handler;
    private final List<Listener> listeners = new ArrayList<>();
    private final Map<Path, Long> killsByCgroup = new HashMap<>();
    private @Nullable Long poolShortAt;
    private boolean closed;

    V1OomWatch(V1Memory job, boolean watched, Mounts mounts, EventLoop loop, Runnable handler) {
        this.job = job;
        this.watched = watched;
        this.mounts = mounts;
        this.loop = loop;
        this.handler = handler;
        // Slurm limits each step too, and a step's limit notifies nothing above the step.
        (watched ? KernelFiles.tree(job.directory()) : List.of(job.directory())).forEach(this::listen);
    }

    @Override
    public void follow(Pid process) {
        if (watched) {
            mounts.placesOf(process)
                    .find(Controller.MEMORY)
                    .filter(leaf -> leaf.startsWith(job.directory()))
                    .ifPresent(this::listen);
        }
    }

    private void listen(Path directory) {
        try {
            Listener listener = new Listener(new V1Memory(directory));
            synchronized (this) {
                if (closed || listeners.stream().anyMatch(old -> old.cgroup.equals(listener.cgroup))) {
                    listener.close();
                } else {
                    listeners.add(listener);
                    listener.watch = loop.watch(listener.own, Fd.READABLE, handler);
                }
            }
        } catch (SystemError error) {
            if (!watched || !error.isGone()) {
                throw error;
            }
        }
    }

    @Override
    public synchronized OomEvidence read() {
        boolean ownLimitHit = false;
        for (Listener listener : List.copyOf(listeners)) {
            ownLimitHit |= listener.heardOwnLimit();
        }
        // A step's count goes with its cgroup, so each is remembered.
        for (Path directory : watched ? KernelFiles.tree(job.directory()) : List.of(job.directory())) {
            new V1Memory(directory).oomKills().ifPresent(count -> killsByCgroup.put(directory, count));
        }
        long kills = killsByCgroup.values().stream().mapToLong(Long::longValue).sum();
        return new OomEvidence(
                ownLimitHit,
                poolShortAt != null && System.nanoTime() - poolShortAt < OomEvidence.POOL_MEMORY.nanos(),
                killsByCgroup.isEmpty() ? null : Long.valueOf(kills),
                false,
                kills > 0 && job.peakedAtLimit(),
                kills > 0 && job.parent().andAncestors().anyMatch(V1Memory::peakedAtLimit));
    }

    @Override
    public synchronized void close() {
        closed = true;
        listeners.forEach(Listener::close);
        listeners.clear();
    }

    private final class Listener {
        private final V1Memory cgroup;
        private final Fd parents;
        private final Fd own;
        private EventLoop.@Nullable Watch watch;
        private long onTheirWay;
        private long readAt;

        Listener(V1Memory cgroup) {
            this.cgroup = cgroup;
            parents = job.parent().subscribe();
            try {
                own = cgroup.subscribe();
            } catch (SystemError refused) {
                parents.close();
                throw refused;
            }
            // What came between the two subscriptions would count against the job's own limit for good.
            own.takeCount();
            parents.takeCount();
        }

        boolean heardOwnLimit() {
            long now = System.nanoTime();
            // In this order, every notification from above that the job has heard is in the parent's count too.
            long heard = own.takeCount();
            long fromAbove = parents.takeCount();
            long expected = fromAbove + (now - readAt < DELIVERY_NANOS ? onTheirWay : 0);
            onTheirWay = Math.max(0, expected - heard);
            readAt = now;
            if (heard == 0) {
                return false;
            }
            if (!cgroup.exists()) {
                listeners.remove(this);
                close();
                return false;
            }
            boolean full = heard > expected
                    && cgroup.andAncestors()
                            .takeWhile(level -> level.directory().startsWith(job.directory()))
                            .anyMatch(V1Memory::peakedAtLimit);
            if (!full) {
                poolShortAt = now;
            }
            return full;
        }

        void close() {
            if (watch != null) {
                watch.cancel();
            }
            own.close();
            parents.close();
        }
    }
}
