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
        @Nullable GpuReading latest,
        Holding holding) {
    /**
     * How the job holds the GPU. Release 0.2.0 saved none of this.
     *
     * @param number as in {@link Gpu#number}
     * @param schedulerIndex the scheduler's number for the GPU, if the scheduler chose it
     * @param shared whether the job has only a part of the GPU, so that the driver's figures include other jobs
     */
    public record Holding(@Nullable String number, @Nullable Integer schedulerIndex, boolean shared) {}

    public static GpuUse of(Gpu gpu) {
        return of(gpu, null, false);
    }

    public static GpuUse of(Gpu gpu, @Nullable Integer schedulerIndex, boolean shared) {
        return new GpuUse(
                gpu.device(), gpu.uuid(), null, null, 0, null, new Holding(gpu.number(), schedulerIndex, shared));
    }

    public boolean isOf(Gpu gpu) {
        return holding.number == null ? device.equals(gpu.device()) : holding.number.equals(gpu.number());
    }

    /** {@code weight} is the share of the job's time so far that the reading stands for. */
    public GpuUse after(@Nullable GpuReading reading, double weight) {
        if (reading == null) {
            return new GpuUse(device, uuid, utilization, memoryPeak, samples, null, holding);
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
                reading,
                holding);
    }
}
