package org.cgwarden.model.usage;

import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Gpu;
import org.jspecify.annotations.Nullable;

/**
 * A GPU that a job holds, and what samples have shown of it.
 *
 * @param utilization the mean, from 0 to 1
 * @param latest null unless the last sample was answered; no record keeps it
 */
public record GpuUse(
        String device,
        @Nullable String uuid,
        @Nullable Double utilization,
        @Nullable Size memoryPeak,
        int samples,
        @Nullable GpuReading latest) {
    public static GpuUse of(Gpu gpu) {
        return new GpuUse(gpu.device(), gpu.uuid(), null, null, 0, null);
    }

    /** {@code weight} is the share of the job's time so far that the reading stands for. */
    public GpuUse after(@Nullable GpuReading reading, double weight) {
        if (reading == null) {
            return new GpuUse(device, uuid, utilization, memoryPeak, samples, null);
        }
        Double now = reading.utilization();
        Double mean = now == null
                ? utilization
                : utilization == null ? now : Double.valueOf(utilization + (now - utilization) * weight);
        return new GpuUse(
                device,
                uuid == null ? reading.uuid() : uuid,
                mean,
                Amount.larger(memoryPeak, reading.used()),
                samples + (now == null ? 0 : 1),
                reading);
    }
}
