package org.cgwarden.model.job;

import org.cgwarden.model.usage.Gpus;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs that a job is to get.
 *
 * @param chosen the GPUs that the job's scheduler has chosen; if set, the other two fields are ignored
 * @param confine whether the job is to be kept from opening other GPUs
 */
public record GpuRequest(int count, @Nullable Gpus chosen, boolean confine) {
    public static final GpuRequest NONE = new GpuRequest(0, null, false);
}
