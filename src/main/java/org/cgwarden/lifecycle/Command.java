package org.cgwarden.lifecycle;

import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.RequestId;
import org.jspecify.annotations.Nullable;

/**
 * A {@code run} or {@code exec} whose launcher has not yet told how it ended.
 *
 * @param ownsJob whether the job ends when the command does
 * @param child the command's process; null until that has joined the job, or the launcher has named it
 */
public record Command(
        RequestId id,
        ProcessIdentity launcher,
        boolean ownsJob,
        @Nullable ProcessIdentity child) {}
