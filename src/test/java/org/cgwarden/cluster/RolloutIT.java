package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Collectors;
import org.cgwarden.harness.Manual;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The steps of cgwarden-rollout(7), in order, on a cluster where one job runs from before the first to after the last. */
@Tag("schedulers")
class RolloutIT extends OnSlurm {
    private static final String PAGE = "cgwarden-rollout.7";
    private static final String GREEDY = "hold 200 2";
    private static final List<String> STAGES = List.of("audit", "required", "all", "out");

    private String veteran = "";

    @Override
    Slurm start() {
        return Slurm.start(release, Slurm.PARTITIONS, "");
    }

    /** At each stage the veteran starts a step that is over its limit. */
    @Override
    void prepare() {
        veteran = cluster()
                .submitUntilReady(
                        "--mem 64",
                        STAGES.stream()
                                .map(stage -> Cluster.gate(stage) + "; srun hold 100 0 && echo passed " + stage)
                                .collect(Collectors.joining("\n", "echo ready\n", "")));
    }

    @Test
    void fromInstallToBackingOut() {
        installInAuditMode();
        enforceOneQueue();
        enforceAll();
        backOut();

        assertThat(cluster().output(veteran)).doesNotContain("cgwarden").contains("passed out");
        assertThat(cluster().field(veteran, "State")).isEqualTo("COMPLETED");
    }

    private void installInAuditMode() {
        cluster().configure(Manual.examples(PAGE, "hocon").get(0));
        assertThat(cluster().node.sh("cgwarden check").ok().out()).contains("no agent is running");
        cluster().agent.start();
        cluster().node.sh("cat >>/etc/slurm/slurm.conf", Slurm.HOOKS).ok();
        reconfigure();
        passStage("audit");

        String greedy = cluster()
                .submitUntilReady("--mem 64", "hold 200 3600 & echo ready; " + Cluster.gate("flagged") + "; kill $!");
        cluster()
                .node
                .await()
                .until(() -> !cluster().jobs.report(greedy).list("exceeded").isEmpty());
        cluster().open("flagged");
        String modest = cluster().submit("--mem 300", GREEDY);
        assertThat(cluster().ended(greedy, "completed").list("exceeded")).containsExactly("memory-limit");
        cluster().ended(modest, "completed");
        assertThat(cluster().jobs.listed("history --exceeded"))
                .map(job -> job.text("job"))
                .containsExactly(greedy);
    }

    private void enforceOneQueue() {
        cluster().reload(Manual.examples(PAGE, "hocon").get(1));
        String enforced = cluster().submit("--mem 64 -p short", GREEDY);
        String audited = cluster().submit("--mem 64", GREEDY);

        cluster().ended(enforced, "memory-limit");
        cluster().ended(audited, "completed");
    }

    private void enforceAll() {
        String earlier = cluster().submitUntilReady("--mem 64", "echo ready; " + Cluster.gate("all") + "; " + GREEDY);
        cluster().reload("mode = enforce");
        cluster().with(Cluster.REQUIRED, () -> cluster().withAgentDown(() -> passStage("required")));
        passStage("all");

        cluster().ended(cluster().submit("--mem 64", GREEDY), "memory-limit");
        cluster().ended(earlier, "completed");
    }

    private void backOut() {
        String held = cluster().submitUntilReady("--mem 64", "echo ready; " + Cluster.gate("out") + "; " + GREEDY);
        cluster().node.sh("set -e\n" + Manual.examples(PAGE, "sh").get(1)).ok();
        cluster()
                .node
                .sh("sed -i '/^\\(Task\\)\\?\\(Prolog\\|Epilog\\)=/d' /etc/slurm/slurm.conf")
                .ok();
        reconfigure();
        cluster().agent.stop();
        passStage("out");

        assertThat(cluster().output(held)).isEqualTo("ready\n200\n");
        assertThat(cluster().output(cluster().submit("--mem 64", "hold 200 0"))).isEqualTo("200\n");
    }

    private void passStage(String stage) {
        cluster().open(stage);
        cluster().awaitOutput(veteran, "passed " + stage);
    }

    /** slurmd rereads its file some time after scontrol returns. */
    private void reconfigure() {
        String count =
                "grep -c 'slurmd version\\|Gres Name\\|CPU frequency' /var/lib/cgwarden-cluster/log/slurmd.node1.log";
        long before = cluster().node.sh(count).number();
        cluster().node.sh("scontrol reconfigure").ok();
        cluster().node.await().until(() -> cluster().node.sh(count).number() > before);
    }
}
