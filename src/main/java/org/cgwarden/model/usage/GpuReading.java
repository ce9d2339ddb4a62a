package org.cgwarden.model.usage;

import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/** What the driver says of one GPU at one moment. {@code utilization} runs from 0 to 1, and {@code busiest} is its highest since the last reading. */
public record GpuReading(
        int minor,
        @Nullable String uuid,
        @Nullable String model,
        @Nullable Double utilization,
        @Nullable Size used,
        @Nullable Size total,
        @Nullable Double busiest) {}
