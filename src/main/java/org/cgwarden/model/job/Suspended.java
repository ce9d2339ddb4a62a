package org.cgwarden.model.job;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * Whether a job is suspended {@code now}, and for how long it has been.
 *
 * @param total the part of its wall time for which it was suspended; null if unknown
 */
public record Suspended(@Nullable Span total, boolean now) {
    public static final Suspended NEVER = new Suspended(Span.ZERO, false);
}
