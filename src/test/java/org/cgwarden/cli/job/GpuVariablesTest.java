package org.cgwarden.cli.job;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuVariablesTest {
    private static final List<Gpu> NODE = IntStream.range(0, 4)
            .mapToObj(index ->
                    new Gpu(index, "/dev/nvidia" + index, 195, index, null, "0000:0" + (9 - index), CpuSet.EMPTY))
            .toList();
    private static final Gpus HELD = new Gpus(List.of(GpuUse.of(NODE.get(1)), GpuUse.of(NODE.get(3))), true);

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"false; 3; 0,1", "true; 3; 0", "true; 1,3; 1,0", "true; GPU-abc; 0,1", "true; 2; 0,1", "false; '';"
            })
    void theSchedulersIndexesBecomePlacesInTheOrderOfTheBus(
            boolean byIndex, String brought, @Nullable String expected) {
        assertThat(GpuVariables.of(HELD, NODE, Map.of("CUDA_VISIBLE_DEVICES", brought), byIndex)
                        .get("CUDA_VISIBLE_DEVICES"))
                .isEqualTo(expected);
    }

    @Test
    void aJobThatIsNotConfinedKeepsWhatItWasGiven() {
        assertThat(GpuVariables.of(new Gpus(HELD.held(), false), NODE, Map.of("CUDA_VISIBLE_DEVICES", "3"), true))
                .isEmpty();
    }
}
