package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Node.quote;

import java.util.List;
import java.util.Map;
import org.cgwarden.harness.Manual;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;

/** Debian's Grid Engine, from test-resources/with-gridengine, set up as cgwarden-gridengine(7) says. */
final class GridEngine extends Cluster {
    private static final String HOOKS = Manual.example("cgwarden-gridengine.7", "queue") + "h_rt 1:00:00";

    GridEngine() {
        super(Node.start(
                List.of(Project.RESOURCES.resolve("with-gridengine").toString()),
                Map.of("SGE_QUEUE_EXTRA", HOOKS, "SGE_EXTRA", "execd_params PDC_INTERVAL=NEVER"),
                1));
    }

    @Override
    String asking(int slots, int mebibytes) {
        return (slots > 1 ? "-pe smp " + slots : "") + " -l h_rss=" + mebibytes / slots + "M";
    }

    @Override
    String twoCpuSeconds() {
        return "-l h_cpu=2";
    }

    @Override
    String twoTasks() {
        return "-t 1-2";
    }

    @Override
    String exporting(String... variables) {
        return "-v " + quote(String.join(",", variables));
    }

    @Override
    String submitFile(String options, String file) {
        return asOwner("qsub -terse -cwd -j y -N out " + options + " " + file)
                .text()
                .replaceFirst("\\..*", "");
    }

    @Override
    boolean isListed(String id) {
        return node.sh("qstat -u '*' | awk '{ print $1 }'").lines().contains(id.replaceFirst("_.*", ""));
    }

    @Override
    boolean hasFailed(String id) {
        String record = "qacct -j " + id + " | awk '$1 == \"exit_status\" { print $2 }'";
        return !node.await()
                .until(() -> node.sh(record).text(), status -> !status.isEmpty())
                .equals("0");
    }

    @Override
    void cancel(String id) {
        asOwner("qdel " + id).ok();
    }

    @Override
    void expectHealthy() {
        assertThat(node.sh("qstat -f -qs E -explain E").out()).doesNotContain("all.q");
    }

    @Override
    String outputFile(String id) {
        return Node.SCRATCH + "/out.o" + id.replace('_', '.');
    }
}
