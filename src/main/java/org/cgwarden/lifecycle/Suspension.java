package org.cgwarden.lifecycle;

import org.cgwarden.model.Keyword;
import org.cgwarden.model.Span;

/**
 * The time for which a job is charged no wall time, and lends its CPUs.
 *
 * @param since when the present suspension began, on the monotonic clock
 * @param byScheduler the sum of its scheduler's earlier ones
 * @param byCommand the sum of those that {@code suspend} made
 */
public record Suspension(Kind kind, Span since, Span byScheduler, Span byCommand) {
    public static final Suspension NEVER = new Suspension(Kind.NONE, Span.ZERO, Span.ZERO, Span.ZERO);

    public enum Kind implements Keyword {
        NONE,
        /** Its scheduler has said that it holds the job suspended. */
        SCHEDULER,
        /** By {@code suspend}. */
        FROZEN,
        /** {@code resume} has come, and the kernel has yet to be told. */
        THAWING
    }

    public boolean isOn() {
        return kind != Kind.NONE;
    }

    boolean isCommanded() {
        return kind == Kind.FROZEN || kind == Kind.THAWING;
    }

    Span total(Span now) {
        return byScheduler.plus(byCommand).plus(isOn() ? now.minus(since) : Span.ZERO);
    }

    /** Ends the present one, if there is one, and begins one of that kind. */
    Suspension then(Kind next, Span at) {
        if (kind == Kind.NONE && next == Kind.NONE) {
            return this;
        }
        Span lasted = at.minus(since);
        return new Suspension(
                next,
                at,
                kind == Kind.SCHEDULER ? byScheduler.plus(lasted) : byScheduler,
                isCommanded() ? byCommand.plus(lasted) : byCommand);
    }

    /** The scheduler's own sum replaces what was seen from here. */
    Suspension counted(Span sum, Span now) {
        return new Suspension(kind, isCommanded() ? since : now, sum, byCommand);
    }
}
