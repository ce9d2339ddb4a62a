package org.cgwarden.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.config.ConfigDir;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.Fixtures;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SystemdWarningsTest {
    private static final Client.Runner SILENT = new Fixtures();

    private final ConfigDir host;

    SystemdWarningsTest(@TempDir Path directory) {
        host = new ConfigDir(directory);
    }

    private List<String> warnings(String layout, Client.Runner systemctl) {
        Mounts mounts = Mounts.parse("30 25 0:26 / " + host.path() + "/cpu rw - cgroup cgroup rw,cpu,cpuacct");
        return new SystemdWarnings(mounts, host.path().resolve("config"), systemctl).on(layout);
    }

    @ParameterizedTest
    @CsvSource({"v1, cpu/cpu.rt_runtime_us, 950000", "v2, config, CONFIG_RT_GROUP_SCHED=y"})
    void realTimeGroupSchedulingIsNamed(String layout, String file, String text) {
        assertThat(warnings(layout, SILENT)).isEmpty();

        host.with(file, text);

        assertThat(warnings(layout, SILENT)).singleElement().asString().contains("real-time");
    }

    @Test
    void aKernelWithoutItGetsNoWarning() {
        host.with("config", "# CONFIG_RT_GROUP_SCHED is not set\n");

        assertThat(warnings("v2", SILENT)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "v2, 252-13.el9_2, continue, 1",
        "v2, 252-8.el9, '', 1",
        "v2, 252-14.el9_2.3, continue, 0",
        "v2, 252.1-1-arch, '', 1",
        "v2, 252.38-1~deb12u1, stop, 0",
        "v2, 250-12.el9_1, '', 0",
        "v1, 252-8.el9, '', 0"
    })
    void aSystemdThatStopsScopesOnOomIsNamed(String layout, String version, String policy, int expected) {
        Client.Runner systemctl = (command, environment) ->
                new Client.Reply("systemctl", 0, (command.contains("--property=Version") ? version : policy) + "\n");

        assertThat(warnings(layout, systemctl)).hasSize(expected).allMatch(warning -> warning.contains(version));
    }
}
