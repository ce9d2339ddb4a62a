package org.cgwarden.allocation;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.cgwarden.model.CpuSet;

/** A made-up machine, as a topology or as the sysfs tree that Linux would show for it. */
public record Machine(
        int sockets,
        int nodesPerSocket,
        int cachesPerSocket,
        int coresPerSocket,
        int threads,
        boolean adjacentSiblings) {
    /** One NUMA node and one cache a socket; siblings numbered far apart, as on x86 servers. */
    public static Machine of(int sockets, int coresPerSocket, int threads) {
        return new Machine(sockets, 1, 1, coresPerSocket, threads, false);
    }

    public int cpuCount() {
        return sockets * coresPerSocket * threads;
    }

    public Topology topology() {
        return new Topology(
                IntStream.range(0, cpuCount()).mapToObj(this::cpu).toList(),
                CpuSet.of(IntStream.range(0, sockets * nodesPerSocket)),
                Map.of());
    }

    public void writeSysfs(Path root) throws IOException {
        List<Topology.Cpu> all = topology().layout();
        write(root, "cpu/online", topology().cpus());
        for (Topology.Cpu cpu : all) {
            String dir = "cpu/cpu" + cpu.id();
            CpuSet core = where(all, other -> other.core() == cpu.core());
            write(root, dir + "/topology/thread_siblings_list", core);
            write(root, dir + "/topology/core_siblings_list", where(all, other -> other.socket() == cpu.socket()));
            write(root, dir + "/cache/index0/level", 2);
            write(root, dir + "/cache/index0/shared_cpu_list", core);
            write(root, dir + "/cache/index1/level", 3);
            write(root, dir + "/cache/index1/shared_cpu_list", where(all, other -> other.cache() == cpu.cache()));
        }
        CpuSet nodes = topology().memoryNodes();
        write(root, "node/online", nodes);
        write(root, "node/has_memory", nodes);
        for (int node : nodes.stream().toArray()) {
            write(root, "node/node" + node + "/cpulist", where(all, cpu -> cpu.node() == node));
            write(
                    root,
                    "node/node" + node + "/distance",
                    nodes.stream()
                            .mapToObj(to ->
                                    to == node ? "10" : to / nodesPerSocket == node / nodesPerSocket ? "12" : "32")
                            .collect(Collectors.joining(" ")));
        }
    }

    public static void write(Path root, String name, Object value) throws IOException {
        Path file = root.resolve("devices/system").resolve(name);
        Files.createDirectories(file.getParent());
        Files.writeString(file, value + "\n");
    }

    private Topology.Cpu cpu(int id) {
        int core = adjacentSiblings ? id / threads : id % (sockets * coresPerSocket);
        return new Topology.Cpu(
                id,
                core,
                core * cachesPerSocket / coresPerSocket,
                core * nodesPerSocket / coresPerSocket,
                core / coresPerSocket);
    }

    private static CpuSet where(List<Topology.Cpu> all, Predicate<Topology.Cpu> test) {
        return CpuSet.of(all.stream().filter(test).mapToInt(Topology.Cpu::id));
    }
}
