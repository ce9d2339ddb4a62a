package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Node.quote;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Result;

/** Debian's Slurm, from test-resources/with-slurm. */
final class Slurm extends Cluster {
    static final String WRAPPER = Project.RESOURCES.resolve("with-slurm").toString();
    static final String HOOKS = """
            Prolog=%1$s/slurm/prolog
            TaskProlog=%1$s/slurm/task-prolog
            TaskEpilog=%1$s/slurm/task-epilog
            Epilog=%1$s/slurm/epilog
            """.formatted(CONF);

    /** The rule behind {@link #twoCpuSeconds}. Slurm has no limit on CPU time of its own. */
    static final String SHORT_RULE = "rules = [{ name = short, match.queue = short, maximum.cpu-time = 2s }]\n";

    static final String PARTITIONS = """
            PartitionName=batch Nodes=node1 Default=YES
            PartitionName=short Nodes=node1
            """;

    Slurm(Node node) {
        super(node);
    }

    /** The hooks' files come with the node, after Slurm has started, and Slurm looks for them only when it needs them. */
    static Slurm start(String slurmConf, String cgroupConf) {
        return new Slurm(
                Node.start(List.of(WRAPPER), Map.of("SLURM_EXTRA", slurmConf, "SLURM_CGROUP_EXTRA", cgroupConf), 1));
    }

    /** The line for a node whose CPUs are the real ones, which Slurm's own binding needs. */
    static String realNode() {
        return Project.run("sh", "-c", "/usr/sbin/slurmd -C | sed -n 's/^NodeName=[^ ]*/NodeName=node1/p'")
                        .text() + "\n";
    }

    @Override
    String asking(int slots, int mebibytes) {
        return "-c " + slots + " --mem " + mebibytes;
    }

    @Override
    String twoCpuSeconds() {
        return "-p short";
    }

    @Override
    String twoTasks() {
        return "--array 1-2 -o out.%A_%a";
    }

    @Override
    String exporting(String... variables) {
        return quote("--export=ALL," + String.join(",", variables));
    }

    @Override
    String submitFile(String options, String file) {
        return asOwner("sbatch --parsable -o out.%j --open-mode append " + options + " " + file)
                .text();
    }

    @Override
    boolean isListed(String id) {
        return !node.sh("squeue -h -j " + id).text().isEmpty();
    }

    @Override
    boolean hasFailed(String id) {
        return Set.of("FAILED", "OUT_OF_MEMORY").contains(field(id, "State"));
    }

    @Override
    void cancel(String id) {
        asOwner("scancel " + id).ok();
    }

    @Override
    void expectHealthy() {
        assertThat(node.sh("sinfo -h -R").text()).isEmpty();
    }

    @Override
    String outputFile(String id) {
        return Node.SCRATCH + "/out." + id;
    }

    String field(String id, String name) {
        return node.sh("squeue -h -t all -j " + id + " -O " + name + ":").text();
    }

    /** Runs a job that has no script. */
    Result srun(String options, String script) {
        return asOwner("srun --quiet " + options + " " + bash(script));
    }

    /** The id of the latest job. */
    String latest() {
        return node.sh("squeue -h -t all -o %A | sort -n | tail -n 1").text();
    }
}
