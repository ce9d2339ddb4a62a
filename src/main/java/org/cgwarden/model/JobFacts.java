package org.cgwarden.model;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Who and what a job is: everything that is fixed at its start. */
public record JobFacts(
        JobKey key,
        JobId id,
        @Nullable Attempt attempt,
        String node,
        String user,
        Uid uid,
        @Nullable String queue,
        @Nullable Origin origin,
        int slots,
        Mode mode,
        Instant started) {}
