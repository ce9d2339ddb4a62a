package org.cgwarden.model.usage;

import java.util.List;
import java.util.function.UnaryOperator;
import org.cgwarden.model.host.Gpu;

/**
 * The GPUs of one job.
 *
 * @param confined whether cgwarden keeps the job from opening any other GPU
 * @param unknown whether its scheduler may have given it GPUs that cgwarden cannot name; this is not saved
 */
public record Gpus(List<GpuUse> held, boolean confined, boolean unknown) {
    public static final Gpus NONE = new Gpus(List.of(), false);
    public static final Gpus UNKNOWN = new Gpus(List.of(), false, true);

    public Gpus(List<GpuUse> held, boolean confined) {
        this(held, confined, false);
    }

    public boolean holds(Gpu gpu) {
        return held.stream().anyMatch(own -> own.isOf(gpu));
    }

    public Gpus changed(UnaryOperator<GpuUse> change) {
        return new Gpus(held.stream().map(change).toList(), confined);
    }
}
