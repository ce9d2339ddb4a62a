package org.cgwarden.model.limit;

import org.cgwarden.model.Size;

/**
 * A job that stays below all of these rates is idle.
 *
 * @param cpu a share of one CPU
 * @param data read and written in a second
 * @param gpu a GPU's utilization, from 0 to 1
 */
public record IdleThresholds(double cpu, Size data, double gpu) {
    public static final IdleThresholds BUILT_IN = new IdleThresholds(0.05, new Size(50 << 10), 0.02);
}
