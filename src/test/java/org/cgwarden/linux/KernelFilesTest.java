package org.cgwarden.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KernelFilesTest {
    @ParameterizedTest
    @CsvSource({"max, 9223372036854775807", "4096, 4096", "0, 0", "-1,", "much,"})
    void readsALimit(String text, @Nullable Long expected, @TempDir Path cgroup) throws IOException {
        Path file = Files.writeString(cgroup.resolve("memory.max"), text + "\n");

        assertThat(KernelFiles.limit(file)).isEqualTo(Optional.ofNullable(expected));
    }
}
