package org.cgwarden.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.cgwarden.contract.MainJob;
import org.cgwarden.contract.SharedNode;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The agent in an arm64 JVM under qemu-user, on this host's kernel. The launcher is the host's. */
@Tag(Guest.TAG)
@NeedsSandbox
class Arm64IT extends SharedNode implements MainJob {
    private static final String JAVA_HOME = Node.HOME + "/java";
    private static final String PACKAGES = "openjdk-17-jre-headless libc6 libstdc++6 libgcc-s1 zlib1g";

    @Override
    protected Node startNode() {
        Project.run("qemu-aarch64", "--version").ok();
        List<String> printed = Project.run(
                        "sh",
                        "-c",
                        "\"$0\" bookworm arm64 " + PACKAGES,
                        Project.RESOURCES.resolve("debian-files").toString())
                .lines();
        String root = Node.quote(printed.get(printed.size() - 1));
        String home = root + "/usr/lib/jvm/java-17-openjdk-arm64";
        Node node = Node.start(List.of(Project.SANDBOX), Map.of("JAVA_HOME", JAVA_HOME), 10);
        node.write(
                JAVA_HOME + "/bin/java",
                "#!/bin/sh\nexec qemu-aarch64 -L %s %s/bin/java \"$@\"\n".formatted(root, home));
        node.sh("cp " + home + "/release " + JAVA_HOME).ok();
        return node;
    }

    @Test
    void theAgentCallsTheKernelThroughTheLibraryForArm64() {
        assertThat(node().read("/proc/" + agent().process().pid() + "/maps")).contains("/jni/aarch64-Linux/");
    }
}
