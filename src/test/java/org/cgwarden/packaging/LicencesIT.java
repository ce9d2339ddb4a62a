package org.cgwarden.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.harness.Project;
import org.junit.jupiter.api.Test;

/** The tarball and both packages hold the tree's lib/ as it is. */
class LicencesIT {
    private static final Path LIB = Project.TREE.resolve("lib");

    @Test
    void namesEachBundledJar() throws IOException {
        List<String> bundled = Stream.of(LIB.toFile().list())
                .filter(name -> name.endsWith(".jar") && !name.equals("cgwarden.jar"))
                .map(name -> name.replaceFirst("-[0-9].*", ""))
                .toList();

        assertThat(bundled).contains("guava");
        assertThat(Files.readAllLines(LIB.resolve("LICENCES.txt")))
                .map(line -> line.replaceFirst("  +[A-Z].*", ""))
                .containsAll(bundled);
    }
}
