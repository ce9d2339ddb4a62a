package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** cgwarden never takes a cluster down. These stop the agent, so they come last. */
interface Outages {
    int LAST = Order.DEFAULT + 3;

    Cluster cluster();

    @Test
    @Order(LAST)
    default void withTheAgentDownAJobRunsUntouchedUnlessRootRequiresIt() {
        cluster().withAgentDown(() -> {
            String free = cluster().submit(cluster().asking(1, 64), "hold 100 0");
            assertThat(cluster().output(free)).isEqualTo("100\n");
            assertThat(cluster().hasFailed(free)).isFalse();
            assertThat(Cluster.syslog(cluster().node)).contains("job " + free + " runs untouched: ");

            cluster().with(Cluster.REQUIRED, () -> {
                String held = cluster().submit("", "echo ran");
                assertThat(cluster().output(held))
                        .contains("cgwarden: job not started", "is at fault, not the job")
                        .doesNotContain("ran\n");
                assertThat(cluster().hasFailed(held)).isTrue();
            });
        });
    }

    @Test
    @Order(LAST)
    default void aJobThatEndsWhileTheAgentIsDownIsRecordedAsSuch() {
        String id = cluster().submitUntilReady("", "echo ready; " + Cluster.gate("unseen"));
        cluster().withAgentDown(() -> {
            cluster().open("unseen");
            cluster().output(id);
        });

        JobReport job = cluster().jobs.awaitEnd(id);
        if (cluster().remembersEndings()) {
            assertThat(job.expectEnded("completed").number("exit_status")).isZero();
        } else {
            assertThat(job.expectEnded("abandoned").text("message")).contains("while no agent ran");
        }
        assertThat(cluster().hasFailed(id)).isFalse();
    }

    @Test
    @Order(LAST)
    default void disabledHooksDoNothing() {
        cluster().with(Cluster.DISABLED, () -> {
            String id = cluster().submit(cluster().asking(1, 64), "hold 100 0");

            assertThat(cluster().output(id)).isEqualTo("100\n");
            assertThat(cluster().agent.history(id)).isEmpty();
        });
    }

    /** To put the marks back after the epilog is as if that had never come. */
    @Test
    @Order(LAST)
    default void marksGoOnceTheirJobIsOverAndNotBefore() {
        Node node = cluster().node;
        String script = "echo ready; " + Cluster.gate("marked");
        List<String> over = new ArrayList<>(List.of(cluster().submitUntilReady("", script)));
        List<String> running = new ArrayList<>();
        cluster().with(Cluster.DISABLED, () -> {
            over.add(cluster().submitUntilReady("", script));
            running.add(cluster().submitUntilReady("", "echo ready; " + Cluster.gate("outlasts")));
        });
        node.sh("cp -a /run/cgwarden-hooks /run/kept").ok();
        cluster().open("marked");
        over.forEach(cluster()::awaitGone);
        node.sh("cp -an /run/kept/. /run/cgwarden-hooks; rm -r /run/kept").ok();
        assertThat(node.sh("ls /run/cgwarden-hooks").text())
                .contains("-" + over.get(0) + ".seen", "-" + over.get(1) + ".untouched");

        cluster().agent.stop();
        cluster().agent.start();

        try {
            node.await()
                    .untilAsserted(
                            () -> assertThat(node.sh("ls /run/cgwarden-hooks").text())
                                    .doesNotContain("-" + over.get(0) + ".", "-" + over.get(1) + "."));
            node.await()
                    .during(Duration.ofSeconds(1))
                    .untilAsserted(
                            () -> assertThat(node.sh("ls /run/cgwarden-hooks").text())
                                    .contains("-" + running.get(0) + ".untouched"));
        } finally {
            cluster().open("outlasts");
        }
        cluster().awaitGone(running.get(0));
        assertThat(node.sh("ls /run/cgwarden-hooks").text()).doesNotContain("-" + running.get(0) + ".");
    }

    @Test
    @Order(LAST)
    default void aJobWhoseEpilogWasSkippedStillEnds() {
        String id = cluster().submitUntilReady("", "echo ready; " + Cluster.gate("skipped"));
        cluster().with(Cluster.DISABLED, () -> {
            cluster().open("skipped");
            cluster().output(id);
        });

        cluster().jobs.awaitEnd(id).expectEnded(cluster().remembersEndings() ? "completed" : "abandoned");
        cluster().jobs.awaitNoCgroups(id);
    }
}
