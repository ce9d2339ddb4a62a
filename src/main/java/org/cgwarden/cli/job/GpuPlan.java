package org.cgwarden.cli.job;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.gpu.GpuFinder;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.GpuRequest;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.GpuGrant;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Who chooses a new job's GPUs, given {@code gpus.source} and what its scheduler has said. */
record GpuPlan(Settings.Gpus.Source source, Optional<Allocation> allocation) {
    private static final Logger LOG = LoggerFactory.getLogger(GpuPlan.class);

    /**
     * cgwarden does not choose GPUs where the scheduler does, because a second choice could only contradict the first.
     */
    private boolean allocates() {
        return source == Settings.Gpus.Source.ALLOCATE
                && !isHeldByScheduler()
                && allocation.map(Allocation::gpus).isEmpty();
    }

    private boolean isHeldByScheduler() {
        return allocation.filter(job -> job.held().contains(Controller.DEVICES)).isPresent();
    }

    /** The count that the scheduler asks cgwarden to allocate. */
    @Nullable
    Integer scheduled() {
        return allocates() ? allocation.map(job -> job.limits().gpus()).orElse(null) : null;
    }

    /**
     * {@code count} is the number of GPUs that the rules grant. {@code node} is asked for the node's GPUs only if
     * needed.
     */
    GpuRequest request(Mode mode, int count, Supplier<List<Gpu>> node) {
        boolean enforced = mode == Mode.ENFORCE;
        if (source == Settings.Gpus.Source.NONE) {
            return GpuRequest.NONE;
        }
        if (allocation.isEmpty() || allocates()) {
            return enforced ? new GpuRequest(allocates() ? count : 0, null, true) : GpuRequest.NONE;
        }
        Supplier<GpuGrant> granted = allocation.get().gpus();
        // A scheduler that does not name the job's GPUs may have granted any of them, so confine nothing.
        if (granted == null || node.get().isEmpty()) {
            return GpuRequest.NONE;
        }
        try {
            GpuGrant given = granted.get();
            boolean confine = enforced && given.confinable() && !isHeldByScheduler();
            return new GpuRequest(0, new Gpus(held(given, node.get()), confine), confine);
        } catch (Refusal unknown) {
            LOG.warn(
                    "job {}: its GPUs are unknown, so it is not confined and none is recorded: {}",
                    allocation.get().id(),
                    unknown.getMessage());
            return new GpuRequest(0, Gpus.UNKNOWN, false);
        }
    }

    /** Two slices of one GPU are one entry. */
    private static List<GpuUse> held(GpuGrant given, List<Gpu> node) {
        Map<Gpu, GpuUse> held = new LinkedHashMap<>();
        for (GpuGrant.Device device : given.devices()) {
            List<Gpu> gpus = node.stream()
                    .filter(gpu -> device.files().stream().anyMatch(file -> GpuFinder.isAt(gpu, file)))
                    .toList();
            if (gpus.isEmpty()) {
                throw Refusal.ofNode("its scheduler gave it " + device.files().get(0)
                        + ", which is none of this node's GPUs: check gpus.devices, and reload");
            }
            gpus.forEach(gpu -> held.putIfAbsent(gpu, GpuUse.of(gpu, device.index(), device.shared())));
        }
        return List.copyOf(held.values());
    }
}
