package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.stream.Stream;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Test;

/** The scripts of conf/plain, called as a scheduler would. */
class PlainHooksIT extends OnFreshNode {
    @Test
    void throughSymlinksAndWhateverTheOwnerSetTheHooksCarryAJobToItsReport() {
        node.addUsers("ada");
        startAgent("");
        node.sh("mkdir '/etc/my hooks' && ln -s " + Node.TREE + "/conf/plain/* '/etc/my hooks'")
                .ok();
        // Grid Engine puts the job's address-space limit on hooks, under which no JVM starts.
        String hook =
                "ulimit -v 131072; PATH=/nowhere CGWARDEN_SOCKET=/run/forged CGWARDEN_CONFIG=/run/forged '/etc/my hooks'/";

        assertThat(node.sh(hook + "prolog '12[3]' --user ada --memory 32M").text())
                .isEmpty();
        assertThat(node.as("ada", hook + "starter 12_3 /bin/sh -c 'echo \"$CGWARDEN_JOB $PATH [$0]\"' 'a  b'")
                        .text())
                .isEqualTo("12_3 /nowhere [a  b]");
        assertThat(killLine(node.as("ada", hook + "starter 12_3 " + Node.WORKLOADS + "/hold 64 0")))
                .contains("memory limit");
        assertThat(node.sh(hook + "epilog 12_3").text()).contains("12_3", "memory limit");

        jobs.awaitNoCgroups("12_3");
        assertThat(Stream.of("prolog", "starter 12_3", "epilog"))
                .allSatisfy(call -> assertThat(refusal(node.sh(hook + call))).contains("usage"));
    }
}
