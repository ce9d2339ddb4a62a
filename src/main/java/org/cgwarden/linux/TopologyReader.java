package org.cgwarden.linux;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.cgwarden.allocation.Topology;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;

/** Reads from sysfs which CPUs share a core, a cache, a NUMA node and a socket. */
public final class TopologyReader {
    private final Path cpuDir;
    private final Path nodeDir;

    /** @param sysRoot where sysfs is mounted, usually {@code /sys} */
    public TopologyReader(Path sysRoot) {
        cpuDir = sysRoot.resolve("devices/system/cpu");
        nodeDir = sysRoot.resolve("devices/system/node");
    }

    /**
     * Reads the layout of the online CPUs. A file that cannot be read is taken to separate no CPUs. Virtual machines
     * and kernels without NUMA leave files out, and a CPU's files fail in several ways while it goes offline.
     */
    public Topology read() {
        CpuSet online = list(cpuDir.resolve("online"));
        if (online.isEmpty()) {
            throw Refusal.ofNode("cannot read the online CPUs from " + cpuDir.resolve("online") + ": mount sysfs");
        }
        int[] nodes = list(nodeDir.resolve("online")).stream().toArray();
        Map<Integer, Integer> nodeOfCpu = new HashMap<>();
        Map<Integer, Map<Integer, Integer>> distances = new HashMap<>();
        for (int node : nodes) {
            list(nodeDir.resolve("node" + node + "/cpulist")).stream().forEach(cpu -> nodeOfCpu.put(cpu, node));
            distances.put(node, distancesFrom(node, nodes));
        }
        Map<Integer, Integer> cores = groups(online, this::coreOf);
        Map<Integer, Integer> sockets = groups(online, cpu -> socketOf(cpu, online));
        Map<Integer, Integer> caches = groups(online, cpu -> cacheOf(cpu, online));
        List<Topology.Cpu> layout = online.stream()
                .mapToObj(cpu -> new Topology.Cpu(
                        cpu,
                        cores.getOrDefault(cpu, cpu),
                        caches.getOrDefault(cpu, cpu),
                        nodeOfCpu.getOrDefault(cpu, 0),
                        sockets.getOrDefault(cpu, cpu)))
                .toList();
        CpuSet memoryNodes = listOr(nodeDir.resolve("has_memory"), nodes.length == 0 ? CpuSet.of(0) : CpuSet.of(nodes));
        return new Topology(layout, memoryNodes, distances);
    }

    /**
     * Names each CPU's group after its first member. Only that member's files are read, which saves time on large
     * nodes.
     */
    private static Map<Integer, Integer> groups(CpuSet online, Function<Integer, CpuSet> groupOf) {
        Map<Integer, Integer> names = new HashMap<>();
        for (int cpu : online.stream().toArray()) {
            if (names.putIfAbsent(cpu, cpu) == null) {
                groupOf.apply(cpu).stream().forEach(member -> names.putIfAbsent(member, cpu));
            }
        }
        return names;
    }

    private CpuSet coreOf(int cpu) {
        return list(cpuDir.resolve("cpu" + cpu + "/topology/thread_siblings_list"));
    }

    private CpuSet socketOf(int cpu, CpuSet online) {
        return listOr(cpuDir.resolve("cpu" + cpu + "/topology/core_siblings_list"), online);
    }

    private CpuSet cacheOf(int cpu, CpuSet online) {
        for (int index = 0; ; index++) {
            Path cache = cpuDir.resolve("cpu" + cpu + "/cache/index" + index);
            String level = KernelFiles.readOrEmpty(cache.resolve("level"));
            if (level.isEmpty()) {
                return socketOf(cpu, online);
            }
            if (level.equals("3")) {
                return list(cache.resolve("shared_cpu_list"));
            }
        }
    }

    /** The file has a column for each online node, in order. */
    private Map<Integer, Integer> distancesFrom(int node, int[] nodes) {
        List<String> columns = Splitter.on(CharMatcher.whitespace())
                .omitEmptyStrings()
                .splitToList(KernelFiles.readOrEmpty(nodeDir.resolve("node" + node + "/distance")));
        Map<Integer, Integer> distances = new HashMap<>();
        for (int column = 0; column < Math.min(columns.size(), nodes.length); column++) {
            distances.put(nodes[column], Integer.parseInt(columns.get(column)));
        }
        return distances;
    }

    private static CpuSet listOr(Path file, CpuSet fallback) {
        CpuSet cpus = list(file);
        return cpus.isEmpty() ? fallback : cpus;
    }

    private static CpuSet list(Path file) {
        return CpuSet.parse(KernelFiles.readOrEmpty(file));
    }
}
