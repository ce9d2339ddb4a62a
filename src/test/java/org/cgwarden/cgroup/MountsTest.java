package org.cgwarden.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.cgwarden.model.host.Controller;
import org.junit.jupiter.api.Test;

class MountsTest {
    @Test
    void controllersThatAreMountedTogetherShareADirectory() {
        Mounts mounts = Mounts.parse("""
                25 18 0:22 / /sys/fs/cgroup ro shared:9 - tmpfs tmpfs ro,mode=755
                26 25 0:23 / /sys/fs/cgroup/cpu,cpuacct rw shared:10 master:2 - cgroup cgroup rw,cpu,cpuacct
                27 25 0:24 / /sys/fs/cgroup/cpuset rw - cgroup none rw,cpuset,clone_children
                28 25 0:25 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw,nsdelegate
                """);

        assertThat(mounts.controllers())
                .containsExactlyInAnyOrder(Controller.CPU, Controller.CPUACCT, Controller.CPUSET, Controller.UNIFIED);
        assertThat(mounts.directory(Controller.CPU, "/batch"))
                .contains(Path.of("/sys/fs/cgroup/cpu,cpuacct/batch"))
                .isEqualTo(mounts.directory(Controller.CPUACCT, "/batch"));
    }

    @Test
    void aContainersMountShowsOnlyItsOwnPartOfTheHierarchy() {
        Mounts mounts = Mounts.parse("30 25 0:26 /docker/abc /odd\\040place rw - cgroup cgroup rw,memory");

        assertThat(mounts.directory(Controller.MEMORY, "/docker/abc/job")).contains(Path.of("/odd place/job"));
        assertThat(mounts.directory(Controller.MEMORY, "/docker/abcd")).isEmpty();
        assertThat(mounts.directory(Controller.MEMORY, "/../outside")).isEmpty();
    }

    @Test
    void ofTwoMountsTheWiderServesUnlessItIsHidden() {
        String whole = "30 25 0:26 / /all rw - cgroup cgroup rw,pids\n";

        assertThat(Mounts.parse(whole + "31 25 0:26 /part /some rw - cgroup cgroup rw,pids")
                        .directory(Controller.PIDS, "/part"))
                .contains(Path.of("/all/part"));
        assertThat(Mounts.parse(whole + "31 25 0:26 /part /all rw - cgroup cgroup rw,pids")
                        .directory(Controller.PIDS, "/part"))
                .contains(Path.of("/all"));
    }
}
