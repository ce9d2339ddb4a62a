package org.cgwarden.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import org.apache.commons.io.file.PathUtils;
import org.cgwarden.allocation.Machine;
import org.cgwarden.allocation.Topology;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopologyReaderTest {
    @TempDir
    Path sys;

    @ParameterizedTest
    @CsvSource({"2,1,1,2,2,false", "2,1,1,2,2,true", "2,2,1,8,2,false", "1,1,2,4,8,true", "2,4,16,128,2,false"})
    void findsWhichCpusBelongTogether(int sockets, int nodes, int caches, int cores, int threads, boolean adjacent)
            throws IOException {
        Machine machine = new Machine(sockets, nodes, caches, cores, threads, adjacent);
        machine.writeSysfs(sys);

        Topology read = read();

        assertThat(read.cpus().size()).isEqualTo(machine.cpuCount());
        for (ToIntFunction<Topology.Cpu> level : List.<ToIntFunction<Topology.Cpu>>of(
                Topology.Cpu::core, Topology.Cpu::cache, Topology.Cpu::node, Topology.Cpu::socket)) {
            assertThat(groups(read, level)).isEqualTo(groups(machine.topology(), level));
        }
    }

    @Test
    void aNodeWithoutMemoryUsesTheNearestThatHasSome() throws IOException {
        new Machine(2, 2, 1, 2, 1, false).writeSysfs(sys);
        Machine.write(sys, "node/has_memory", "0-2");

        assertThat(read().memoryNodes()).hasToString("0-2");
        assertThat(read().memoryNodesOf(CpuSet.of(3))).hasToString("2");
        assertThat(read().memoryNodesOf(CpuSet.of(0, 3))).hasToString("0,2");
        assertThat(read().restrictedTo(CpuSet.of(1)).memoryNodesOf(CpuSet.of(1)))
                .hasToString("1");
    }

    @Test
    void distancesFollowTheOnlineNodesWhenTheirNumbersHaveGaps() throws IOException {
        Machine.write(sys, "cpu/online", "0");
        Machine.write(sys, "node/online", "0,8,252");
        Machine.write(sys, "node/has_memory", "8,252");
        Machine.write(sys, "node/node0/cpulist", "0");
        Machine.write(sys, "node/node0/distance", "10 80 40");

        assertThat(read().memoryNodesOf(CpuSet.of(0))).hasToString("252");
    }

    @Test
    void leavesOutOfflineCpus() throws IOException {
        Machine.of(1, 2, 2).writeSysfs(sys);
        Machine.write(sys, "cpu/online", "0,2-3");
        PathUtils.deleteDirectory(sys.resolve("devices/system/cpu/cpu1"));

        assertThat(groups(read(), Topology.Cpu::core)).containsExactlyInAnyOrder(Set.of(0, 2), Set.of(3));
    }

    @Test
    void aBareListOfCpusIsOneNodeOfSeparateCores() throws IOException {
        Machine.write(sys, "cpu/online", "0-2");

        assertThat(groups(read(), Topology.Cpu::core)).hasSize(3);
        assertThat(groups(read(), Topology.Cpu::cache)).hasSize(1);
        assertThat(read().memoryNodesOf(CpuSet.of(2))).hasToString("0");
    }

    @Test
    void refusesToGuessWithoutSysfs() {
        assertThatThrownBy(this::read).isInstanceOf(Refusal.class).hasMessageContaining("mount sysfs");
    }

    private Topology read() {
        return new TopologyReader(sys).read();
    }

    private static Set<Set<Integer>> groups(Topology topology, ToIntFunction<Topology.Cpu> level) {
        return Set.copyOf(topology.layout().stream()
                .collect(Collectors.groupingBy(
                        level::applyAsInt, Collectors.mapping(Topology.Cpu::id, Collectors.toSet())))
                .values());
    }
}
