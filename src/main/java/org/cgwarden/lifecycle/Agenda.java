package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** A job's unfinished tasks and its deadlines. Times are on the monotonic clock, and an unlimited one never comes. */
public record Agenda(Map<Task, Pending> tasks, Map<Deadline, Span> deadlines) {
    static final Agenda NONE = new Agenda(Map.of(), Map.of());

    private static final Span SHORTEST_RETRY = Span.millis(1);
    private static final Span LONGEST_RETRY = Span.seconds(2);

    /**
     * A task that is waiting to begin, or is running.
     *
     * @param due when the task is to begin next; unlimited if it is running and need not run again
     * @param troubled whether the task has failed, or has taken longer than its patience
     */
    public record Pending(Span since, Span due, boolean running, boolean troubled) {}

    Span wakeAt() {
        Span first = Span.UNLIMITED;
        for (Span deadline : deadlines.values()) {
            first = Comparators.min(first, deadline);
        }
        for (Map.Entry<Task, Pending> task : tasks.entrySet()) {
            Pending pending = task.getValue();
            first = pending.running ? first : Comparators.min(first, pending.due);
            first = pending.troubled ? first : Comparators.min(first, pending.since.plus(task.getKey().patience));
        }
        return first;
    }

    /** Whether a caller's answer should wait for the task. No answer waits for a task that is troubled. */
    public boolean awaits(Task task) {
        return has(task) && !isTroubled(task);
    }

    boolean has(Task task) {
        return tasks.containsKey(task);
    }

    boolean has(Deadline deadline) {
        return deadlines.containsKey(deadline);
    }

    boolean isTroubled(Task task) {
        Pending pending = tasks.get(task);
        return pending != null && pending.troubled;
    }

    /** Whether the task has failed and waits for its retry. A task that is only slow has not failed. */
    boolean hasFailed(Task task) {
        Pending pending = tasks.get(task);
        return pending != null && pending.troubled && !pending.running;
    }

    Span since(Task task) {
        return Objects.requireNonNull(tasks.get(task)).since;
    }

    Agenda at(Deadline deadline, Span when) {
        if (when.equals(deadlines.getOrDefault(deadline, Span.UNLIMITED))) {
            return this;
        }
        return new Agenda(tasks, with(Deadline.class, deadlines, deadline, when.isUnlimited() ? null : when));
    }

    /** Sets the deadline, unless it is set to an earlier time already. */
    Agenda noLaterThan(Deadline deadline, Span when) {
        return at(deadline, Comparators.min(when, deadlines.getOrDefault(deadline, when)));
    }

    Agenda withoutDeadlines() {
        return new Agenda(tasks, Map.of());
    }

    /** Asks for the task to begin at {@code due}. A task that has failed keeps the time of its retry. */
    Agenda want(Task task, Span now, Span due) {
        Pending old = tasks.getOrDefault(task, new Pending(now, due, false, false));
        boolean waitsForRetry = old.troubled && !old.running;
        return waitsForRetry ? this : with(task, new Pending(old.since, due, old.running, old.troubled));
    }

    /** Brings forward a task that was put off. */
    Agenda hurry(Task task, Span now) {
        Pending old = tasks.get(task);
        return old == null || old.running ? this : want(task, now, now);
    }

    /** Calls off the task. A task that is already running cannot be stopped, and begins again only if it fails. */
    Agenda drop(Task task) {
        Pending old = tasks.get(task);
        return old == null
                ? this
                : with(task, old.running ? new Pending(old.since, Span.UNLIMITED, true, old.troubled) : null);
    }

    Agenda done(Task task, Span now) {
        Span again = Objects.requireNonNull(tasks.get(task)).due;
        return with(task, again.isUnlimited() ? null : new Pending(now, again, false, false));
    }

    Agenda failed(Task task, Span now) {
        Span wait = Comparators.min(SHORTEST_RETRY.plus(now.minus(since(task)).dividedBy(8)), LONGEST_RETRY);
        return with(task, new Pending(since(task), now.plus(wait), false, true));
    }

    /** Notes which tasks have outlasted their patience. */
    Agenda aged(Span now) {
        Agenda result = this;
        for (Map.Entry<Task, Pending> task : tasks.entrySet()) {
            Pending old = task.getValue();
            if (!old.troubled && !old.since.plus(task.getKey().patience).exceeds(now)) {
                result = result.with(task.getKey(), new Pending(old.since, old.due, old.running, true));
            }
        }
        return result;
    }

    Agenda beginDue(Span now, Consumer<Task> begin) {
        Agenda result = this;
        for (Map.Entry<Task, Pending> task : tasks.entrySet()) {
            Pending old = task.getValue();
            if (!old.running && !old.due.exceeds(now)) {
                result = result.with(task.getKey(), new Pending(old.since, Span.UNLIMITED, true, old.troubled));
                begin.accept(task.getKey());
            }
        }
        return result;
    }

    private Agenda with(Task task, @Nullable Pending pending) {
        return new Agenda(with(Task.class, tasks, task, pending), deadlines);
    }

    private static <K extends Enum<K>, V> Map<K, V> with(Class<K> type, Map<K, V> map, K key, @Nullable V value) {
        Map<K, V> copy = new EnumMap<>(type);
        copy.putAll(map);
        copy.compute(key, (same, old) -> value);
        return Collections.unmodifiableMap(copy);
    }
}
