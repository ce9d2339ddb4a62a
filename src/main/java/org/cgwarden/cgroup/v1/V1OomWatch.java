package org.cgwarden.cgroup.v1;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.OomEvidence;
import org.jspecify.annotations.Nullable;

/** Listens on a job's memory cgroup and on its parent, and in a watched job on each step's too. */
final class V1OomWatch implements OomWatch {
    private static final int SUBSCRIPTION_TRIES = 8;

    private final V1Memory job;
    private final boolean steps;

    private final EventLoop loop;
    private final Runnable handler;
    private final Map<Path, Listener> listeners = new HashMap<>();
    private final Map<Path, Long> killsByCgroup = new HashMap<>();
    private final V1Warning warning = new V1Warning();
    private @Nullable Span ownLimitAt;
    private @Nullable Span poolAt;
    private @Nullable Span nestedAt;
    private Span deafUntil = Span.ZERO;
    private boolean closed;

    private record Listener(V1Memory cgroup, Fd own, Fd parents, EventLoop.Watch watch, V1OomTally tally) {
        void close() {
            watch.cancel();
            own.close();
            parents.close();
        }
    }

    V1OomWatch(V1Memory job, boolean steps, EventLoop loop, Runnable handler) {
        this.job = job;
        this.steps = steps;

        this.loop = loop;
        this.handler = handler;
        try {
            listenToAll(steps ? KernelFiles.tree(job.directory()) : List.of(job.directory()));
        } catch (SystemError failed) {
            close();
            throw failed;
        }
    }

    /**
     * Listens to each step too, because Slurm limits each step, and a step's limit notifies no cgroup above the step.
     */
    private void listenToAll(List<Path> tree) {
        tree.stream()
                .filter(cgroup -> cgroup.equals(job.directory())
                        || (steps && job.directory().equals(cgroup.getParent())))
                .forEach(this::listen);
    }

    @Override
    public synchronized Span deafUntil() {
        return deafUntil;
    }

    private synchronized void listen(Path directory) {
        try {
            for (int left = SUBSCRIPTION_TRIES; left > 0 && !closed && !listeners.containsKey(directory); left--) {
                subscribe(new V1Memory(directory), left == 1);
            }
        } catch (SystemError error) {
            if (!steps || !error.isGone()) {
                throw error;
            }
        }
    }

    /**
     * If a cgroup above runs out of memory between the two subscriptions, only one of them counts it. Both are then
     * dropped, and the caller tries again.
     */
    private void subscribe(V1Memory cgroup, boolean lastTry) {
        List<Fd> opened = new ArrayList<>();
        try {

            Fd parents = job.parent().subscribe();
            opened.add(parents);
            Fd own = cgroup.subscribe();
            opened.add(own);
            if (lastTry || !parents.await(Fd.READABLE, Span.ZERO)) {
                listeners.put(
                        cgroup.directory(),
                        new Listener(cgroup, own, parents, loop.watch(own, Fd.READABLE, handler), new V1OomTally()));
                opened.clear();
                deafUntil = !cgroup.equals(job) && cgroup.peakedAtLimit() ? Span.sinceBoot() : deafUntil;
            }
        } finally {
            opened.forEach(Fd::close);
        }
    }

    @Override
    public boolean lacksWarning() {
        return !warning.wasAsked();
    }

    @Override
    public void askForWarning() {
        warning.ask(job, loop, handler);
    }

    @Override
    public synchronized OomEvidence read() {
        Span nearLimitAt = warning.heardAt();
        // Count the kills first. The notification behind each counted kill has then already arrived.
        try {
            List<Path> tree = KernelFiles.tree(job.directory());
            listenToAll(tree);
            tree.stream().map(V1Memory::new).forEach(this::countKills);
        } finally {
            List.copyOf(listeners.values()).forEach(this::hear);
        }
        long kills = killsByCgroup.values().stream().mapToLong(Long::longValue).sum();
        return new OomEvidence(
                ownLimitAt,
                poolAt,
                nestedAt,
                killsByCgroup.isEmpty() ? null : Long.valueOf(kills),
                kills > 0 && job.peakedAtLimit(),
                kills > 0 && job.parent().andAncestors().anyMatch(V1Memory::peakedAtLimit),
                nearLimitAt,
                null);
    }

    /** Remembers each cgroup's count of kills, because the count is lost when a nested cgroup is removed. */
    private void countKills(V1Memory cgroup) {
        long known = killsByCgroup.getOrDefault(cgroup.directory(), 0L);
        Optional<Long> count = cgroup.oomKills();
        if (count.orElse(0L) > known && mayHaveHitItsOwnLimit(cgroup)) {
            nestedAt = Span.sinceBoot();
        }
        count.filter(kills -> kills > 0 || cgroup.equals(job))
                .ifPresent(kills -> killsByCgroup.put(cgroup.directory(), kills));
    }

    /**
     * Whether a kill in a nested cgroup may be due to a limit lower than the job's, which is no reason to end the job.
     * A notification would settle this, but the agent gets none while it is down, or from a cgroup that the job itself
     * made.
     */
    private boolean mayHaveHitItsOwnLimit(V1Memory nested) {
        boolean apart = !steps || isTighter(nested);
        boolean full =
                nested.andAncestors().takeWhile(level -> !level.equals(job)).anyMatch(V1Memory::peakedAtLimit);
        // A cgroup that has just been removed shows no limit.
        return !nested.equals(job) && ((apart && full) || !nested.exists());
    }

    private void hear(Listener listener) {
        V1OomTally tally = listener.tally;
        Span earlier = tally.ownLimitAt();
        tally.read(listener.own::takeCount, listener.parents::takeCount, () -> isFull(listener), Span::sinceBoot);
        if (!Objects.equals(earlier, tally.ownLimitAt())) {
            // If a step has less memory than its job, its limit is not the job's. A removed step may have had less.
            if (!listener.cgroup.equals(job) && (isTighter(listener.cgroup) || !listener.cgroup.exists())) {
                nestedAt = tally.ownLimitAt();
            } else {
                ownLimitAt = tally.ownLimitAt();
            }
        }
        poolAt = Span.later(poolAt, tally.poolAt());
    }

    private boolean isTighter(V1Memory step) {
        Size jobs = job.limit(V1Memory.LIMIT).orElse(Size.UNLIMITED);
        return step.andAncestors()
                .takeWhile(level -> !level.equals(job))
                .anyMatch(level -> jobs.exceeds(level.limit(V1Memory.LIMIT).orElse(Size.UNLIMITED)));
    }

    /** Whether the cgroup's memory has been at a limit. Stops listening if the notification was for its removal. */
    private boolean isFull(Listener listener) {
        if (!listener.cgroup.exists()) {
            listeners.remove(listener.cgroup.directory());
            listener.close();
            return false;
        }
        return listener.cgroup
                .andAncestors()
                .takeWhile(level -> level.directory().startsWith(job.directory()))
                .anyMatch(V1Memory::peakedAtLimit);
    }

    @Override
    public synchronized void close() {
        closed = true;
        warning.close();
        listeners.values().forEach(Listener::close);
        listeners.clear();
    }
}
