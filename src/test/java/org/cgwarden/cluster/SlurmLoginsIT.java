package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.cluster.Cluster.OWNER;
import static org.cgwarden.cluster.Sshd.WHERE;
import static org.cgwarden.cluster.Sshd.ssh;
import static org.cgwarden.harness.Jobs.bash;

import java.util.List;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Logins beside Slurm's own cgroups on v1. The second node is only a name, an address and a slurmd. */
@Tag("schedulers")
class SlurmLoginsIT extends OnCluster<Slurm> {
    private static final String WAITING = "echo ready; sleep 3600";

    @Override
    Slurm start() {
        String node = Slurm.realNode().lines().findFirst().orElseThrow();
        return Slurm.start(
                SlurmRelease.BOOKWORM,
                Slurm.HOOKS + node + " Port=7001\n"
                        + node.replace("node1", "node2 NodeHostname=node1 Port=7002") + "\n"
                        + "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\nPrologFlags=Alloc,Contain\n",
                "ConstrainCores=yes\nConstrainRAMSpace=yes");
    }

    @Override
    void prepare() {
        Node node = cluster().node;
        Sshd.start(node);
        cluster().startAgent("");
        String noAgent = "mount -t tmpfs none /run/cgwarden && mount -t tmpfs -o mode=755 none /run/cgwarden-hooks";
        node.sh("ip address add 192.0.2.2/32 dev lo && echo 192.0.2.2 node2.test node2 >>/etc/hosts"
                        + " && mkdir -p /run/cgwarden-hooks && unshare --mount "
                        + bash(noAgent + " && env -i /usr/sbin/slurmd -N node2"))
                .ok();
        node.awaitSuccess("[ $(sinfo -h -n node2 -o %t) = idle ]");
    }

    @AfterEach
    void cancelJobs() {
        cluster().node.sh("scancel --user " + OWNER).ok();
        cluster().node.awaitSuccess("[ -z \"$(squeue -h)\" ]");
    }

    private Sshd sshd() {
        return new Sshd(cluster().node);
    }

    @Test
    void aLoginFromAnotherNodeJoinsTheJobThatHasThatNodeEvenBeforeItsFirstStep() {
        cluster().asOwner("salloc --no-shell -N 2 --mem 100").ok();
        String wide = cluster().latest();
        cluster().node.awaitSuccess("cgwarden report " + wide);
        String newer = cluster().submitUntilReady("-w node1 --mem 100", WAITING);

        assertThat(cluster().asOwner(ssh("-b 192.0.2.2 node1", WHERE)).text()).isEqualTo(wide);
        assertThat(sshd().jobOfLogin(OWNER)).isEqualTo(newer);
    }

    @Test
    void aloneTheHookCannotPutALoginUnderSlurmsLimitsButEndsItWithTheJob() {
        String id = cluster().submitUntilReady("-w node1 --mem 100", WAITING);
        Running login = sshd().loginUntilReady(OWNER, "hold 150 0; " + WAITING);

        cluster().cancel(id);

        assertThat(login.result().expect(255).out().lines()).containsExactly("150", "ready");
        assertThat(cluster().ended(id, "ended-by-scheduler").list("warnings")).isEmpty();
    }

    @Test
    void aLoginStaysWithTheJobThatPamSlurmAdoptChoseAndMeetsSlurmsLimit() {
        Node node = cluster().node;
        String without = node.read(Sshd.PAM);
        node.write(Sshd.PAM, without + "account required " + Sshd.HOME + "/pam_slurm_adopt.so nodename=node1\n");
        try {
            String one = cluster().submitUntilReady("-w node1 --mem 100", WAITING);
            String other = cluster().submitUntilReady("-w node1 --mem 100", WAITING);
            // That module takes the job whose cgroup changed last, and cgwarden by itself would take the other.
            node.sh("touch -d tomorrow /sys/fs/cgroup/*/slurm*/uid_*/job_" + one)
                    .ok();

            List<String> places = sshd().login(OWNER, "grep :memory: /proc/self/cgroup; " + WHERE)
                    .lines();

            assertThat(places.get(0)).contains("/job_" + one + "/step_extern");
            assertThat(places.get(1)).isEqualTo(one);
            sshd().login(OWNER, "hold 150 3600; sleep 3600").expect(255);
            cluster().ended(one, "memory-limit");
            assertThat(cluster().jobs.report(other).expectRunning().list("warnings"))
                    .isEmpty();
        } finally {
            node.write(Sshd.PAM, without);
        }
    }
}
