package org.cgwarden.model.job;

import org.cgwarden.model.Span;

/** The part of a job's wall time for which it was suspended, and whether it is suspended {@code now}. */
public record Suspended(Span total, boolean now) {
    public static final Suspended NEVER = new Suspended(Span.ZERO, false);
}
