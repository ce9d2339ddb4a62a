package org.cgwarden.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AtomicFileTest {
    @Test
    void aFailedReplacementLeavesTheOldTextAndNoDraft(@TempDir Path directory) throws IOException {
        Path file = directory.resolve("file");
        Files.writeString(directory.resolve("file.new"), "left by a killed writer");
        AtomicFile.replaceDurably(file, "old".getBytes(UTF_8));

        assertThatThrownBy(() -> AtomicFile.replace(file, directory.resolve("draft"), draft -> {
                    Files.writeString(draft, "half");
                    throw new IOException("no space");
                }))
                .hasMessage("no space");

        assertThat(file).hasContent("old");
        assertThat(directory.toFile().list()).containsExactly("file");
    }
}
