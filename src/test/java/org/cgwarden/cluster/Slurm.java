package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Node.quote;

import java.util.ArrayList;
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

    /** All that a Slurm with cgroups of its own needs. */
    static final String THREE_LINES = HOOKS.replaceFirst("TaskProlog.*\n", "");

    /** A plugstack.conf by which cgwarden's files are missing from every task's view, as from a container. */
    static final String CONTAINERS = "required " + Project.workloads().resolve("container.so") + " " + Node.TREE;

    /** The rule behind {@link #twoCpuSeconds}. Slurm has no limit on CPU time of its own. */
    static final String SHORT_RULE = "rules = [{ name = short, match.queue = short, maximum.cpu-time = 2s }]\n";

    static final String PARTITIONS = """
            PartitionName=batch Nodes=ALL Default=YES
            PartitionName=short Nodes=ALL
            PartitionName=brief Nodes=ALL
            PartitionName=crowd Nodes=ALL OverSubscribe=FORCE:3
            """;

    /** Slurm's own cgroups, which hold a job once cgroup.conf constrains it. */
    static final String CGROUPS = """
            ProctrackType=proctrack/cgroup
            TaskPlugin=task/cgroup,task/affinity
            JobAcctGatherType=jobacct_gather/cgroup
            """;

    private static final String FIRST_EPILOG = Node.HOME + "/first-epilog";

    /**
     * Runs the Prolog and Epilog in the job. These lines must stand before the hooks' lines. slurmstepd takes on the
     * owner's user id for a moment just as it starts the first Epilog, and about one in twenty inherits that id. So
     * another Epilog runs before cgwarden's.
     */
    static final String IN_JOB = "PrologFlags=Contain,RunInJob\nEpilog=" + FIRST_EPILOG + "\n";

    /** A requeued job waits until its first credential has expired. */
    static final String QUICK_REQUEUE = "AuthInfo=cred_expire=12\n";

    /** Open MPI, on a node that has only a loopback interface. */
    static final String MPIRUN = "mpirun --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader ";

    private static final int GUESTS_SLOWNESS = 10;

    Slurm(Node node) {
        super(node);
        node.write(FIRST_EPILOG, "#!/bin/sh\nexec /bin/sleep 0.2\n");
    }

    /**
     * The hooks' files come with the node, after Slurm has started, and Slurm looks for them only when it needs them.
     */
    static Slurm start(SlurmRelease release, String slurmConf, String cgroupConf) {
        return start(release, Map.of("SLURM_EXTRA", slurmConf, "SLURM_CGROUP_EXTRA", cgroupConf));
    }

    static Slurm start(SlurmRelease release, Map<String, String> variables) {
        return new Slurm(Node.start(release.running(WRAPPER), variables, 1));
    }

    /** On cgroup v2. */
    static Slurm startInGuest(SlurmRelease release, Map<String, String> variables) {
        List<String> wrapper = new ArrayList<>(List.of(
                Project.RESOURCES.resolve("guest").toString(),
                "--timeout",
                "3000",
                "--share",
                Project.ROOT.toString()));
        wrapper.addAll(release.guestOptions());
        wrapper.addAll(List.of("--", "env"));
        // An emulated systemd can take longer to make a scope than the second that 26.05 gives it.
        String patience = release == SlurmRelease.FORKY ? "\nSystemdTimeout=30000" : "";
        variables.forEach(
                (name, value) -> wrapper.add(name + "=" + value + (name.equals("SLURM_CGROUP_EXTRA") ? patience : "")));
        wrapper.addAll(release.running(WRAPPER, "--here"));
        return new Slurm(Node.start(wrapper, Map.of(), GUESTS_SLOWNESS));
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
    boolean remembersEndings() {
        return true;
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

    /** Begins {@code srun} or {@code salloc} on a script that prints "ready" in a task, and gives the job's id. */
    String interactUntilReady(String command, String script) {
        node.background(Node.asUser(OWNER, "cd " + Node.SCRATCH + " && " + command + " " + bash(script)))
                .awaitOutput("ready");
        return latest();
    }

    void scontrol(String arguments) {
        node.sh("scontrol " + arguments).ok();
    }

    /** Runs the check while the agent's every call of a Slurm command first runs that line of script. */
    void withCommandsThatFirst(String line, String settings, Runnable check) {
        String directory = Node.HOME + "/commands";
        for (String program : List.of("squeue", "scontrol", "scancel", "sinfo")) {
            node.write(directory + "/" + program, "#!/bin/sh\n" + line + "\nexec /usr/bin/" + program + " \"$@\"\n");
        }
        withSettings("schedulers.slurm.bin-dir = \"" + directory + "\"\n" + settings, check);
    }

    /** Builds test-resources/mpi/ranks.c, and says where it is. */
    String buildRanks() {
        String ranks = Node.SCRATCH + "/ranks";
        node.sh("mpicc -o " + ranks + " " + quote(Project.RESOURCES + "/mpi/ranks.c"))
                .ok();
        return ranks;
    }
}
