package org.cgwarden.allocation;

import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Gpu;

/** Decides which GPUs a job gets. */
public final class GpuChoice {
    private GpuChoice() {}

    /**
     * Takes the GPUs from one NUMA node if possible. It prefers a node with free CPUs for the job's slots, and then the
     * node with the fewest GPUs to spare.
     */
    public static List<Gpu> among(List<Gpu> free, int count, CpuSet freeCpus, int slots) {
        Collection<List<Gpu>> groups = free.stream()
                .collect(Collectors.groupingBy(Gpu::near, LinkedHashMap::new, Collectors.toList()))
                .values();
        Comparator<List<Gpu>> fit = Comparator.<List<Gpu>, Boolean>comparing(group -> group.size() < count)
                .thenComparing(group -> group.get(0).near().intersect(freeCpus).size() < slots)
                .thenComparingInt(group -> Math.abs(group.size() - count));
        return groups.stream()
                .sorted(fit)
                .flatMap(List::stream)
                .limit(count)
                .sorted(Comparator.comparingInt(Gpu::index))
                .toList();
    }
}
