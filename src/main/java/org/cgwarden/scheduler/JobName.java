package org.cgwarden.scheduler;

import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.JobId;
import org.jspecify.annotations.Nullable;

/**
 * A job as a hook names it.
 *
 * @param id the job's id, or its {@link org.cgwarden.model.scheduling.Origin#nativeId()}
 * @param attempt null means the current one
 */
public record JobName(JobId id, @Nullable Attempt attempt) {}
