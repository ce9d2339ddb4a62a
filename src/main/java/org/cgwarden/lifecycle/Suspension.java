package org.cgwarden.lifecycle;

import org.cgwarden.model.Keyword;
import org.cgwarden.model.Span;

/**
 * A job's suspensions. A suspended job is charged no wall time, and lends its CPUs to other jobs.
 *
 * @param since when the present suspension began, on the monotonic clock
 * @param byScheduler the length of all the scheduler's earlier suspensions
 * @param byCommand the length of all earlier suspensions by {@code suspend}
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

    /** Ends the present suspension, if there is one, and begins a suspension of the {@code next} kind. */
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

    /** Replaces the agent's sum of the scheduler's suspensions with the scheduler's own. */
    Suspension counted(Span sum, Span now) {
        return new Suspension(kind, isCommanded() ? since : now, sum, byCommand);
    }
}
