package org.cgwarden.model.job;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs that a job is to get.
 *
 * @param chosen its scheduler's choice, by index, which stands in place of the count
 * @param confine whether it is to be kept from the others
 */
public record GpuRequest(int count, @Nullable List<Integer> chosen, boolean confine) {
    public static final GpuRequest NONE = new GpuRequest(0, null, false);
}
