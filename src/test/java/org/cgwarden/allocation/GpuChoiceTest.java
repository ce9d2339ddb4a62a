package org.cgwarden.allocation;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Gpu;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuChoiceTest {
    private static final List<Gpu> FREE = IntStream.of(0, 2, 3)
            .mapToObj(index ->
                    new Gpu(index, "gpu" + index, 195, index, null, "", CpuSet.parse(index < 2 ? "0-3" : "4-7")))
            .toList();

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"1; 0-7; [0]", "1; 3-7; [2]", "2; 0-7; [2, 3]", "3; 0-7; [0, 2, 3]"})
    void gpusLieTogetherAndBesideFreeCpus(int count, String freeCpus, String expected) {
        assertThat(Lists.transform(GpuChoice.among(FREE, count, CpuSet.parse(freeCpus), 2), Gpu::index))
                .hasToString(expected);
    }

    @Test
    void cpusNearTheGpusComeFirstButAreNotSharedForThat() {
        Topology node = new Topology(
                IntStream.range(0, 8)
                        .mapToObj(cpu -> new Topology.Cpu(cpu, cpu, cpu / 4, cpu / 4, cpu / 4))
                        .toList(),
                CpuSet.of(0, 1),
                Map.of());
        Allocator allocator = new Allocator(node, CpuSet.EMPTY, SlotKind.THREAD, WhenFull.SHARE);
        CpuSet near = CpuSet.parse("4-7");

        assertThat(allocator.place(2, HashMultiset.create(), near)).hasToString("4-5");
        assertThat(allocator.place(2, HashMultiset.create(List.of(CpuSet.parse("4-6"))), near))
                .hasToString("0,7");
    }
}
