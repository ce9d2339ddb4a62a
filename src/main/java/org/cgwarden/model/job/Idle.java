package org.cgwarden.model.job;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * For how long the evidence shows that a job has been idle. Null is unknown.
 *
 * @param gpus for how long the job's GPUs have been idle, whatever its processes did
 */
public record Idle(@Nullable Span job, @Nullable Span gpus) {
    public static final Idle UNKNOWN = new Idle(null, null);
}
