package org.cgwarden.model.usage;

import java.util.List;
import java.util.function.UnaryOperator;
import org.cgwarden.model.host.Gpu;

/** The GPUs of one job. It is {@code confined} if cgwarden keeps it from opening any other. */
public record Gpus(List<GpuUse> held, boolean confined) {
    public static final Gpus NONE = new Gpus(List.of(), false);

    public boolean holds(Gpu gpu) {
        return held.stream().anyMatch(own -> own.device().equals(gpu.device()));
    }

    public Gpus changed(UnaryOperator<GpuUse> change) {
        return new Gpus(held.stream().map(change).toList(), confined);
    }
}
