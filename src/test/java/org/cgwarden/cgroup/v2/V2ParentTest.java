package org.cgwarden.cgroup.v2;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.cgwarden.model.Refusal;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class V2ParentTest {
    @Test
    void controllersThatWereNotDelegatedAreNamedWithTheRemedy(@TempDir Path cgroup) throws IOException {
        Files.writeString(cgroup.resolve("cgroup.controllers"), "cpu pids\n");
        V2Parent parent = new V2Parent(cgroup, "jobs", false);

        assertThatThrownBy(parent::makeSubtree)
                .isInstanceOf(Refusal.class)
                .hasMessageContainingAll("cpuset, memory:", "Delegate=yes");
        assertThat(parent.subtree()).doesNotExist();
    }

    @Test
    void aUserCanDoWithoutCpusetButNotWithoutMemory(@TempDir Path cgroup) throws IOException {
        Files.writeString(cgroup.resolve("cgroup.controllers"), "pids\n");

        assertThatThrownBy(new V2Parent(cgroup, "jobs", true)::makeSubtree)
                .isInstanceOf(Refusal.class)
                .hasMessageContainingAll("controllers memory:", "systemctl edit user@.service");
    }
}
