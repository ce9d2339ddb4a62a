package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An owner who uses up their share of the socket does not pass for a node whose agent is down. */
@Tag("long")
class FullShareIT extends OnFreshNode {
    private static final String HOOKS = Node.TREE + "/conf/lsf/";

    @Test
    void theJobIsLimitedOrFails() {
        Map<String, String> crowds = Map.of("ada", "128", "bob", "128 exec --from lsf", "eve", "100 exec --from lsf");
        startAgent("");
        List<Running> starters = new ArrayList<>();

        crowds.forEach((owner, crowd) -> {
            node.addUsers(owner);
            String job = "export LSB_JOBID=%d LSB_QUEUE=any LSB_MCPU_HOSTS=\"$(hostname) 1\" LSFUSER=%s; "
                    .formatted(starters.size() + 1, owner);
            node.sh(job + HOOKS + "pre-exec").ok();
            node.background(Node.asUser(owner, "crowd " + crowd)).awaitOutput("ready");
            // The starter's summary would only wait once more.
            starters.add(node.background(
                    Node.asUser(owner, job + HOOKS + "starter sh -c 'echo \"in [$CGWARDEN_JOB]\"; kill -KILL 0'")));
        });

        assertThat(starters).map(Running::result).allSatisfy(FullShareIT::wasLimitedOrToldWhy);
    }

    private static void wasLimitedOrToldWhy(Result result) {
        if (result.out().isEmpty()) {
            assertThat(result.expect(125).err()).contains("turned away", "this user");
        } else {
            assertThat(result.out()).as("%s", result).matches("in \\[[0-9]]\n");
        }
    }
}
