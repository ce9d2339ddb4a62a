package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Watching on cgroup v2, where Slurm's device fence is a program attached to the job's one cgroup. */
@Tag("guest")
class SlurmWatchingGuestIT extends Watching {
    private static final int SLOWNESS = 10;

    @Override
    Stream<SlurmRelease> releases() {
        return SlurmRelease.inGuest();
    }

    @Override
    Slurm start() {
        // An emulated systemd can take longer to make a scope than the second that 26.05 gives it.
        String patience = release == SlurmRelease.FORKY ? "\nSystemdTimeout=30000" : "";
        List<String> wrapper = new ArrayList<>(List.of(
                Project.RESOURCES.resolve("guest").toString(),
                "--timeout",
                "3000",
                "--share",
                Project.ROOT.toString()));
        wrapper.addAll(release.guestOptions());
        wrapper.addAll(List.of(
                "--",
                "env",
                "SLURM_EXTRA=" + PLUGINS + "GresTypes=gpu\nNodeName=node1 CPUs=2 RealMemory=1500 Gres=gpu:1",
                "SLURM_CGROUP_EXTRA=" + CONSTRAINTS + "ConstrainDevices=yes" + patience,
                "GRES_CONF=Name=gpu File=/dev/full"));
        wrapper.addAll(release.running(Slurm.WRAPPER, "--here"));
        return new Slurm(Node.start(wrapper, Map.of(), SLOWNESS));
    }

    @Override
    String printSettings() {
        return "cd /sys/fs/cgroup$(sed 's/^0:://; s,/step_.*,,' /proc/self/cgroup)"
                + " && cat memory.{max,swap.max,oom.group} cpuset.cpus cpu.weight";
    }

    /** Slurm 22.05 writes memory plus swap into memory.swap.max. */
    @Override
    int swapMebibytes() {
        return release == SlurmRelease.BOOKWORM ? 170 : 20;
    }

    /** From 26.05 on, the cgroup's name does not hold the job's number. */
    @Override
    String inSlurmsCgroup(String id) {
        return release != SlurmRelease.FORKY
                ? super.inSlurmsCgroup(id)
                : "(?m)^0::.*/" + cluster().field(id, "Sluid") + "/step_batch/";
    }

    @Test
    void slurmsDeviceFenceStillHolds() {
        String script = "head -c 1 /dev/full | wc -c";
        String without = cluster().submit("--mem 200", script);
        String with = cluster().submit("--mem 200 --gres gpu:1", script);

        assertThat(cluster().output(without)).contains("Operation not permitted");
        assertThat(cluster().output(with)).startsWith("1\n");
        assertThat(cluster().ended(without, "completed").text("watched")).isEqualTo("true");
    }

    @Test
    void slurmStillSaysOutOfMemoryOfEachJobInACrowd() {
        OomKills.expectSlurmToTell(cluster(), 4);
    }
}
