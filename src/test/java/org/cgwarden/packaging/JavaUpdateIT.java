package org.cgwarden.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.Agent;
import org.cgwarden.harness.FakeSlurm;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Java is updated under a running agent. */
@NeedsSandbox
class JavaUpdateIT {
    @ParameterizedTest
    @ValueSource(ints = {17, 25})
    void theAgentStillAsksTheSchedulerAndWarnsOfNothingOnJava(int version) {
        String home = Node.quote(Packages.javaHome(version));
        try (Node node = Node.sandbox()) {
            node.addUsers("ada");
            FakeSlurm slurm = new FakeSlurm(node);
            Agent agent = Agent.standard(node);
            agent.configure(FakeSlurm.SETTING);
            agent.start("env JAVA_HOME=" + home);

            // The helper of another build refuses to serve this one. Only the sandbox sees the mount.
            node.sh("mount --bind /bin/false " + home + "/lib/jspawnhelper").ok();
            node.sh(FakeSlurm.prolog("7", "ada")).ok();

            assertThat(slurm.queries()).contains("7");
            assertThat(new Jobs(node, agent).end("7").mebibytes("limits/memory_bytes"))
                    .isEqualTo(64);
            Result ended = agent.stop();
            assertThat(ended.out() + ended.err()).doesNotContainIgnoringCase("vfork", "deprecated");
        }
    }
}
