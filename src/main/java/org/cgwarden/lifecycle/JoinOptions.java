package org.cgwarden.lifecycle;

import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Warning;
import org.jspecify.annotations.Nullable;

/**
 * What a joining process brings along, on its owner's word.
 *
 * @param threads its OMP_NUM_THREADS
 * @param warning something that the job's record must say of it
 */
public record JoinOptions(
        @Nullable OnOom onOom,
        @Nullable Integer threads,
        @Nullable Warning warning) {
    public static final JoinOptions NONE = new JoinOptions(null, null, null);
}
