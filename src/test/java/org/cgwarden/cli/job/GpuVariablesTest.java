package org.cgwarden.cli.job;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuVariablesTest {
    private static final String CUDA = "CUDA_VISIBLE_DEVICES";
    private static final String ROCR = "ROCR_VISIBLE_DEVICES";
    private static final List<Gpu> NODE = IntStream.range(0, 4)
            .mapToObj(index -> new Gpu(
                    index, "/dev/nvidia" + index, 195, index, "GPU-" + index, "0000:0" + (9 - index), CpuSet.EMPTY))
            .toList();
    private static final Gpu AMD = new Gpu(4, "/dev/dri/by-path/pci-render", 226, 128, null, "", CpuSet.EMPTY);
    private static final Gpus CHOSEN =
            new Gpus(List.of(GpuUse.of(NODE.get(3), 0, false), GpuUse.of(NODE.get(1), 2, false)), true);

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"0; 0", "2; 1", "2,0; 1,0", "GPU-1; 1", "GPU-abc; 0,1", "3; 0,1", "'';"})
    void theSchedulersIndexesBecomePlacesInTheOrderOfTheBus(String brought, @Nullable String expected) {
        assertThat(GpuVariables.of(CHOSEN, NODE, Map.of(CUDA, brought), false).get(CUDA))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"false; 3; 0,1", "true; 3; 0", "true; 1,3; 1,0", "true; 2; 0,1"})
    void aJobOfTheLastReleaseKeepsItsNumbering(boolean byIndex, String brought, String expected) {
        Gpus held = new Gpus(
                Stream.of("/dev/nvidia1", "/dev/nvidia3")
                        .map(device ->
                                new GpuUse(device, null, null, null, 0, null, new GpuUse.Holding(null, null, false)))
                        .toList(),
                true);

        assertThat(GpuVariables.of(held, NODE, Map.of(CUDA, brought), byIndex)).containsEntry(CUDA, expected);
    }

    @Test
    void onlyTheVendorsOwnVariableIsAddedAndOthersAreCorrected() {
        Gpus amd = new Gpus(List.of(GpuUse.of(AMD)), true);
        List<Gpu> mixed = List.of(NODE.get(0), AMD);

        assertThat(GpuVariables.of(CHOSEN, NODE, Map.of(), false)).isEqualTo(Map.of(CUDA, "0,1"));
        assertThat(GpuVariables.of(amd, mixed, Map.of(), false)).isEqualTo(Map.of(ROCR, "0"));
        assertThat(GpuVariables.of(amd, mixed, Map.of(CUDA, "4"), false)).isEqualTo(Map.of(ROCR, "0", CUDA, "0"));
        assertThat(GpuVariables.of(new Gpus(List.of(), true), List.of(AMD), Map.of(), false))
                .isEqualTo(Map.of(ROCR, ""));
    }

    @Test
    void aJobThatIsNotConfinedKeepsWhatItWasGiven() {
        assertThat(GpuVariables.of(new Gpus(CHOSEN.held(), false), NODE, Map.of(CUDA, "2"), true))
                .isEmpty();
    }
}
