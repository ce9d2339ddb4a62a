package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** Signals depend on no cgroup layout, so the guests are spared them. */
@NeedsSandbox
class SignalsIT extends SharedNode implements Signals {
    @Override
    protected Node startNode() {
        return Node.sandbox();
    }

    @Test
    void slurmsSignalToACgroupThatTheCommandHasLeftIsPassedOn() {
        String cgroup =
                node().exists("/sys/fs/cgroup/freezer") ? "/sys/fs/cgroup/freezer/slurm" : "/sys/fs/cgroup/slurm";
        Running job = node().background("mkdir %1$s && echo $$ >%1$s/cgroup.procs && exec cgwarden run -- list-signals"
                        .formatted(cgroup))
                .awaitOutput("ready");
        node().awaitSuccess("pgrep -x signal-witness -P " + job.pid());

        node().sh("printf slurmstepd >/proc/$$/comm; kill -TERM $(<%s/cgroup.procs); sleep 1; true".formatted(cgroup))
                .ok();
        job.signal("RTMAX");

        assertThat(job.result().lines()).hasSize(2).endsWith("15");
    }
}
