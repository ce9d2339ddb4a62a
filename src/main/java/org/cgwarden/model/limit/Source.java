package org.cgwarden.model.limit;

import org.cgwarden.model.scheduling.Scheduler;

/**
 * Where a limit came from.
 *
 * @param text the words that follow "from", such as {@code the request} or {@code rule "short" (cgwarden.conf:12)}
 */
public record Source(Kind kind, String text) {
    /** Advice depends on the kind: if a limit came from the scheduler, the owner can ask the scheduler for more. */
    public enum Kind {
        SCHEDULER,
        SCHEDULERS_CGROUP,
        OTHER
    }

    public static final Source REQUEST = named("the request");
    public static final Source BUILT_IN = named("the built-in default");
    public static final Source OUTSIDE = named("a change from outside cgwarden");
    public static final Source OWN_CGROUP = named("its cgroup");
    public static final Source LOST_STATE = named("its state, which is lost");
    public static final Source NO_SWAP_LIMIT = named("this kernel, which cannot limit swap");

    /** A source that is only shown, such as a place in the configuration or an admin's update. */
    public static Source named(String text) {
        return new Source(Kind.OTHER, text);
    }

    /** What the job asked its scheduler for. */
    public static Source of(Scheduler scheduler) {
        return new Source(Kind.SCHEDULER, scheduler.title());
    }

    /** What the scheduler has written to its own cgroup. */
    public static Source cgroupOf(Scheduler scheduler) {
        return new Source(Kind.SCHEDULERS_CGROUP, scheduler.title() + "'s cgroup");
    }

    @Override
    public String toString() {
        return text;
    }
}
