package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;

/** The Slurm of each Debian, by its code name. With {@code -Dcgwarden.slurm=NAME}, the tests run on that one alone. */
enum SlurmRelease {
    BOOKWORM("22.05", "22.05"),
    TRIXIE("24.11", "24.11"),
    /** Debian's testing, which moves on. */
    FORKY("26.05", "99");

    private static final Path CACHE =
            Path.of(Objects.requireNonNullElse(System.getenv("XDG_CACHE_HOME"), System.getenv("HOME") + "/.cache"));

    private final String oldest;
    private final String newest;

    SlurmRelease(String oldest, String newest) {
        this.oldest = oldest;
        this.newest = newest;
    }

    static Stream<SlurmRelease> onHost() {
        return chosenOr(BOOKWORM, TRIXIE);
    }

    static Stream<SlurmRelease> inGuest() {
        return chosenOr(BOOKWORM, FORKY);
    }

    private static Stream<SlurmRelease> chosenOr(SlurmRelease... usual) {
        String name = System.getProperty("cgwarden.slurm");
        return name == null ? Stream.of(usual) : Stream.of(valueOf(name.toUpperCase(Locale.ROOT)));
    }

    /** The words that run a command with this release. */
    List<String> running(String... command) {
        Stream<String> swap = this == BOOKWORM
                ? Stream.empty()
                : Stream.of(
                        "env",
                        "XDG_CACHE_HOME=" + CACHE,
                        Project.RESOURCES.resolve("with-new-slurm").toString(),
                        name().toLowerCase(Locale.ROOT));
        return Stream.concat(swap, Stream.of(command)).toList();
    }

    /** Unpacks the release, which a guest cannot, and gives the options that show it to one. */
    List<String> guestOptions() {
        Project.run(running("true").toArray(String[]::new)).ok();
        return this == BOOKWORM
                ? List.of()
                : List.of("--share", CACHE.resolve("cgwarden-slurm").toString());
    }

    /** Asks the daemons that run, not the programs on the PATH. */
    void expectOn(Node node) {
        List<String> versions = node.sh(
                        "scontrol show config | sed -n 's/^SLURM_VERSION *= //p'; sinfo -h -n node1 -o %v")
                .lines();
        assertThat(versions)
                .hasSize(2)
                .allSatisfy(version -> assertThat(version.substring(0, 5)).isBetween(oldest, newest));
    }

    @Override
    public String toString() {
        return "Slurm " + oldest;
    }
}
