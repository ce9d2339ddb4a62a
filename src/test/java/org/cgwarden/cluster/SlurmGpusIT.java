package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.StandInGpus;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Slurm schedules stand-in devices, and leaves them open to all. */
@Tag("schedulers")
class SlurmGpusIT {
    @Test
    void aJobOpensTheGpuThatSlurmGaveItAndIsToldWhatToPaste() {
        String gres =
                "NodeName=node1 Name=gpu File=/dev/full Flags=nvidia_gpu_env\nNodeName=node1 Name=gpu File=/dev/zero Flags=nvidia_gpu_env";
        String settings = Slurm.HOOKS + "GresTypes=gpu\nNodeName=node1 CPUs=16 RealMemory=16000 Gres=gpu:2";
        Slurm cluster = Slurm.start(SlurmRelease.BOOKWORM, Map.of("SLURM_EXTRA", settings, "GRES_CONF", gres));
        try (Node node = cluster.node) {
            node.sh(StandInGpus.MAKE).ok();
            cluster.startAgent("gpus.source = scheduler\n" + StandInGpus.DEVICES);
            String first = cluster.submit("--gres gpu:1", "until [ -e done ]; do sleep 0.1; done");
            node.awaitSuccess("cgwarden status " + first);

            String second = cluster.submit(
                    "--gres gpu:1 --mem 4G --time 600 -J 'a|b c' -A physics",
                    StandInGpus.PROBE + "; srun bash -c " + Node.quote(StandInGpus.PROBE) + "; sleep 2");
            assertThat(cluster.output(second))
                    .startsWith("nvidia1 nvidiactl [0] [0]\n".repeat(2))
                    .containsPattern("if it went well, ask for less: --mem=[0-9]+M --time=0:10:00");
            JobReport job = cluster.ended(second, "completed");
            assertThat(List.of(job.text("gpus/0/device"), job.text("name"), job.text("account")))
                    .containsExactly(StandInGpus.HOME + "/nvidia1", "a|b c", "physics");
            assertThat(cluster.output(cluster.submit("", StandInGpus.PROBE))).startsWith("nvidiactl [] []");
        }
    }
}
