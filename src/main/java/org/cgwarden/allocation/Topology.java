package org.cgwarden.allocation;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.cgwarden.model.CpuSet;

/**
 * The online CPUs of a node, and its memory.
 *
 * @param memoryNodes the NUMA nodes that have memory
 * @param distances from each NUMA node to the others, where the kernel gives them
 */
public record Topology(List<Cpu> layout, CpuSet memoryNodes, Map<Integer, Map<Integer, Integer>> distances) {
    /** CPUs that share a core, last-level cache, NUMA node or socket have the same number for it, node-wide. */
    public record Cpu(int id, int core, int cache, int node, int socket) {}

    public Topology {
        layout = layout.stream().sorted(Comparator.comparingInt(Cpu::id)).toList();
    }

    public CpuSet cpus() {
        return CpuSet.of(layout.stream().mapToInt(Cpu::id));
    }

    public Topology restrictedTo(CpuSet allowed) {
        return new Topology(
                layout.stream().filter(cpu -> allowed.contains(cpu.id())).toList(), memoryNodes, distances);
    }

    /** The NUMA nodes of these CPUs. A node that has no memory is replaced by the nearest nodes that have some. */
    public CpuSet memoryNodesOf(CpuSet cpus) {
        CpuSet nodes = CpuSet.of(layout.stream()
                .filter(cpu -> cpus.contains(cpu.id()))
                .mapToInt(Cpu::node)
                .distinct()
                .flatMap(this::nearestMemory));
        return nodes.isEmpty() ? memoryNodes : nodes;
    }

    private IntStream nearestMemory(int node) {
        if (memoryNodes.contains(node)) {
            return IntStream.of(node);
        }
        int least =
                memoryNodes.stream().map(other -> distance(node, other)).min().orElse(0);
        return memoryNodes.stream().filter(other -> distance(node, other) == least);
    }

    private int distance(int from, int to) {
        return distances.getOrDefault(from, Map.of()).getOrDefault(to, Integer.MAX_VALUE);
    }
}
