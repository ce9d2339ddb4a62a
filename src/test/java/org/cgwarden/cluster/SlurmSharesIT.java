package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.cgwarden.harness.JobReport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each node's slots and memory, where nodes differ in cores, memory and GPUs, and each core has two threads. */
@Tag("schedulers")
class SlurmSharesIT extends OnTwoNodes {
    @Override
    Slurm start() {
        return Slurm.start(release, Map.of("SLURM_EXTRA", Slurm.HOOKS + """
                SelectTypeParameters=CR_Core_Memory
                DefMemPerCPU=50
                GresTypes=gpu
                NodeName=node1 Sockets=1 CoresPerSocket=1 ThreadsPerCore=2 RealMemory=900 Gres=gpu:2 Port=7001
                NodeName=node2 Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=600 Gres=gpu:1 Port=7002 NodeHostname=node1
                """, "GRES_CONF", """
                NodeName=node1 Name=gpu File=/dev/full
                NodeName=node1 Name=gpu File=/dev/zero
                NodeName=node2 Name=gpu File=/dev/full
                """));
    }

    @ParameterizedTest
    @CsvSource({
        "-n 2 --hint=nomultithread --mem-per-cpu 200, 2, 200, 2, 200",
        "-n 3 --hint=nomultithread --mem-per-cpu 200, 2, 200, 4, 400",
        "-n 3 --hint=nomultithread --mem 150, 2, 150, 4, 150",
        "-n 2 --mem-per-cpu 100, 2, 200, 2, 200",
        "-n 2 --mem 0, 2, 900, 2, 600",
        "-n 2 --gpus 3 --mem-per-gpu 100, 2, 200, 2, 100"
    })
    void eachNodeHoldsWhatSlurmGrantedThere(String request, int slots1, int memory1, int slots2, int memory2) {
        String id = cluster().submit("-N 2 " + request, "scontrol --details show job $SLURM_JOB_ID; srun true");

        String output = cluster().output(id);
        assertThat(List.of(granted(output, 1), granted(output, 2))).containsExactly(memory1, memory2);
        expectShare(endedOn(1, id, "completed"), slots1, memory1);
        expectShare(endedOn(2, id, "completed"), slots2, memory2);
    }

    /** The Prolog is then told the nodes of the step, and the CPUs of the job. */
    @Test
    void aFirstStepOnTheLaterNodeAloneGetsThatNodesShare() {
        cluster()
                .asOwner(
                        "salloc -N 2 -n 3 --threads-per-core 1 --mem-per-cpu 100 srun -N 1 -n 1 -c 2 -w node2 hold 150 0")
                .ok();

        expectShare(endedOn(2, cluster().latest(), "completed"), 4, 200);
    }

    private static int granted(String shown, int node) {
        return Integer.parseInt(
                shown.replaceFirst("(?s).* Nodes=node(?:" + node + "|\\[1-2]) CPU_IDs=\\S+ Mem=([0-9]+).*", "$1"));
    }

    /** A job holds whole cores, as far as the machine has the CPUs that Slurm is told of. */
    private static void expectShare(JobReport job, int cpus, double mebibytes) {
        double slots = Math.min(cpus, Runtime.getRuntime().availableProcessors());
        assertThat(List.of(job.number("slots"), job.mebibytes("limits/memory_bytes")))
                .as("%s", job.json())
                .containsExactly(slots, mebibytes);
    }
}
