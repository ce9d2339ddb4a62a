package org.cgwarden.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DyingCgroupsTest {
    @TempDir
    Path top;

    private Map<String, Long> count(String mount) throws IOException {
        Path totals = Files.writeString(
                top.resolve("totals"),
                "#subsys_name\thierarchy\tnum_cgroups\tenabled\ncpu\t1\t9\t1\nmemory\t4\t50\t1\n");
        return DyingCgroups.count(Mounts.parse("30 25 0:26 / " + top + " rw - " + mount), totals);
    }

    @Test
    void theUnifiedHierarchyCountsThemItself() throws IOException {
        Files.writeString(top.resolve("cgroup.stat"), "nr_descendants 5\nnr_dying_descendants 12\n");

        assertThat(count("cgroup2 cgroup2 rw")).isEqualTo(Map.of("unified", 12L));
    }

    @Test
    void onV1TheyAreThoseThatTheTrueRootDoesNotShow() throws IOException {
        Files.createDirectories(top.resolve("a/b"));
        assertThat(count("cgroup cgroup rw,memory")).as("in a container").isEmpty();

        Files.createFile(top.resolve("release_agent"));
        assertThat(count("cgroup cgroup rw,memory")).isEqualTo(Map.of("memory", 47L));
    }
}
