package org.cgwarden.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The other tests lean on the sandbox to keep the host clean, whatever they leave behind. */
@NeedsSandbox
class HarnessIT {
    @Test
    void scriptsRunSideBySideAsAnyUserWithDefaultSignals() {
        try (Node node = Node.sandbox()) {
            node.addUsers("ada");
            Running waiting = node.background("echo ready; exec sleep 600").awaitOutput("ready");

            assertThat(node.as("ada", "id -un; hold 1 0").lines()).containsExactly("ada", "1");
            assertThat(node.sh("cat; echo é >&2; exit 3", "in"))
                    .extracting(Result::status, Result::out, Result::err)
                    .containsExactly(3, "in", "é\n");
            assertThat(node.sh("grep -E 'SigIgn|SigBlk' /proc/self/status").lines())
                    .hasSize(2)
                    .as("signals 1 to 31; the C library keeps 32 and 33 for itself")
                    .allMatch(line -> line.matches(".*[08]0000000"));
            waiting.signal("INT");
            waiting.result().expect(130);
        }
    }

    @Test
    void anOutputAsLongAsTheSoaksHistoryArrivesWhole() {
        try (Node node = Node.sandbox()) {
            assertThat(node.sh("head -c 40M /dev/zero | tr '\\0' x").out().length())
                    .isEqualTo(40 << 20);
        }
    }

    @Test
    void nothingOfANodeStaysOnTheHost() {
        String name = "cgwarden-" + UUID.randomUUID();
        List<String> files = Stream.of("/etc/", "/var/lib/", "/var/log/", "/run/", "/dev/shm/")
                .map(directory -> directory + name)
                .toList();
        try (Node node = Node.sandbox()) {
            files.forEach(file -> node.write(file, "text"));
            node.sh("""
                    cd /sys/fs/cgroup; cd freezer; mkdir %1$s || exit
                    sleep 600 & echo $! >%1$s/cgroup.procs
                    echo FROZEN >%1$s/freezer.state || echo 1 >%1$s/cgroup.freeze
                    """.formatted(name)).ok();
            assertThat(Project.run("find", "/sys/fs/cgroup", "-name", name).out())
                    .contains(name);
        }
        assertThat(files).noneMatch(file -> Files.exists(Path.of(file)));
        assertThat(Project.run("find", "/sys/fs/cgroup", "-name", name).out()).doesNotContain(name);
    }
}
