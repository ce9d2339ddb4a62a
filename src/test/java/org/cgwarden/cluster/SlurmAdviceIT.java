package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Pastes each line of advice beside the owner's own #SBATCH lines, on a node with two threads a core and Slurm's cgroups. */
@Tag("schedulers")
class SlurmAdviceIT extends OnSlurm {
    private static final String ONE_CPU = "--hint=nomultithread -c1 ";
    private static final String MODEST = "hold 20 3";
    private static final Pattern OPTION = Pattern.compile("--(?:mem|cpus|time)[a-z-]*=[0-9:]+[MG]?");

    @Override
    Slurm start() {
        return Slurm.start(
                release,
                Map.of(
                        "SLURM_EXTRA",
                        Slurm.THREE_LINES + """
                ProctrackType=proctrack/cgroup
                TaskPlugin=task/cgroup
                JobAcctGatherType=jobacct_gather/cgroup
                PrologFlags=Alloc
                SelectTypeParameters=CR_Core_Memory
                GresTypes=gpu
                NodeName=node1 Sockets=1 CoresPerSocket=32 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:4
                PartitionName=batch Nodes=ALL Default=YES
                PartitionName=wide Nodes=ALL
                PartitionName=lean Nodes=ALL MaxMemPerCPU=50
                PartitionName=tight Nodes=ALL MaxMemPerCPU=50
                PartitionName=small Nodes=ALL MaxMemPerNode=175
                """,
                        "SLURM_CGROUP_EXTRA",
                        "ConstrainRAMSpace=yes\nConstrainSwapSpace=yes",
                        "GRES_CONF",
                        Stream.of("null", "zero", "full", "random")
                                .map(device -> "Name=gpu File=/dev/" + device)
                                .collect(Collectors.joining("\n"))));
    }

    @Override
    void prepare() {

        // Slurm is told of more CPUs than this machine has, and a job that cgwarden does not bind may have them all.
        cluster().startAgent("cores.source = none");
    }

    @Test
    void slurmTakesEachLineAndTheNextRunIsToldNothingMore() {
        Map<String, String> killed = Map.of(
                ONE_CPU + "--mem-per-cpu=100M",
                "--mem-per-cpu=200M",
                ONE_CPU + "--mem=100M",
                "--mem=200M",
                "-c1 --mem-per-cpu=50M",
                "--mem-per-cpu=100M",
                "--gpus=2 --mem-per-gpu=50M",
                "--mem-per-gpu=100M",
                "-p tight -c1 --mem-per-cpu=100M",
                "--cpus-per-task=2 --mem-per-cpu=100M",
                "-p small --mem=100M",
                "--mem=175M");
        Map<String, String> wasteful = Map.of(
                ONE_CPU + "--mem-per-cpu=900M",
                "--mem-per-cpu=\\d+M",
                "-c1 --mem=900M -t 600",
                "--mem=\\d+M --time=0:10:00",
                "-p wide -c7 --mem-per-cpu=400M",
                "--cpus-per-task=2 --mem-per-cpu=\\d+M",
                "-p wide --gpus=2 --cpus-per-gpu=4 --mem-per-gpu=500M",
                "--cpus-per-gpu=1 --mem-per-gpu=\\d+M",
                "-p lean --mem-per-cpu=600M",
                "--cpus-per-task=\\d --mem-per-cpu=\\d+M",
                "-p lean --mem=600M",
                "(--cpus-per-task=\\d )?--mem=\\d+M");
        Map<String, String> expected = ImmutableMap.<String, String>builder()
                .putAll(killed)
                .putAll(wasteful)
                .buildOrThrow();
        Map<String, String> scripts = Maps.toMap(
                expected.keySet(), asked -> script(asked, killed.containsKey(asked) ? "hold 110 3" : MODEST));

        Map<String, String> first =
                Maps.toMap(scripts.keySet(), asked -> cluster().submitFile("", scripts.get(asked)));
        Map<String, String> pasted =
                Maps.toMap(first.keySet(), asked -> options(cluster().output(first.get(asked))));
        assertThat(pasted)
                .allSatisfy((asked, line) -> assertThat(line).as(asked).matches(expected.get(asked)));

        Map<String, String> second =
                Maps.toMap(scripts.keySet(), asked -> cluster().submitFile(pasted.get(asked), scripts.get(asked)));
        assertThat(second).allSatisfy((asked, id) -> {
            assertThat(id).as("%s, then %s", asked, pasted.get(asked)).matches("[0-9]+");
            cluster().ended(id, "completed");
            assertThat(options(cluster().output(id)))
                    .as("%s, then %s", asked, pasted.get(asked))
                    .isEmpty();
        });
    }

    @Test
    void exclusiveIsNamedAsTheCauseOfIdleCpus() {
        String id = cluster().submitFile("", script("-p wide --exclusive -c1 --mem=60M", MODEST));

        cluster().ended(id, "completed");
        assertThat(cluster().node.sh("cgwarden report " + id).text())
                .contains("--exclusive")
                .doesNotContain("--cpus-per-task", "asked for 64");
    }

    private String script(String asked, String program) {
        return cluster().script("#!/bin/bash\n#SBATCH " + asked + "\nPATH=" + Node.PATH + "\n" + program + "\n");
    }

    private static String options(String output) {
        return OPTION.matcher(output).results().map(MatchResult::group).collect(Collectors.joining(" "));
    }
}
