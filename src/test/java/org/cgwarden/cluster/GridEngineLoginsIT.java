package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.cluster.Cluster.OWNER;
import static org.cgwarden.cluster.Sshd.WHERE;

import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Grid Engine over sshd. The agent is node1's, and node2 has no hooks: it only runs a parallel job's script. */
@Tag("schedulers")
class GridEngineLoginsIT extends OnCluster<GridEngine> {
    private static final String SECOND_HOST = """
            set -e
            ip netns add node2
            ip link add near type veth peer name far netns node2
            ip address add 192.0.2.1/24 dev near
            ip link set near up
            ip -n node2 address add 192.0.2.2/24 dev far
            ip -n node2 link set far up
            ip -n node2 link set lo up
            echo 192.0.2.2 node2 >>/etc/hosts
            qconf -ah node2
            qconf -sq all.q | sed -E 's/^(qname).*/\\1 first.q/; s/^(hostlist).*/\\1 node2/; s/^(slots).*/\\1 1/
                s/^(qtype).*/\\1 NONE/; s/^(prolog|starter_method|epilog).*/\\1 NONE/' >/run/queue
            qconf -Aq /run/queue
            qconf -mattr pe allocation_rule '$round_robin' smp
            ip netns exec node2 unshare --uts sh -c 'hostname node2; exec env -i PATH=/usr/sbin:/usr/bin sge_execd'
            """;
    private static final String ON_BOTH = "-pe smp 3 -masterq first.q -l h_rss=50M";
    private static final String TASK = "qrsh -inherit -nostdin node1 ";

    @Override
    GridEngine start() {
        return new GridEngine();
    }

    @Override
    void prepare() {
        Node node = cluster().node;
        Sshd.start(node);
        String lines = Sshd.manual(node, "(qlogin|rlogin|rsh)_(daemon|command) .*")
                .replace("/usr/sbin/sshd", Sshd.HOME + "/sshd");
        node.sh(
                        "cd /run && { qconf -sconf | grep -vE '^(#|(qlogin|rlogin|rsh)_)'; cat; } >global"
                                + " && qconf -Mconf global && qconf -ke node1",
                        lines)
                .ok();
        // Only a new daemon is sure to have the new settings.
        node.awaitSuccess("! pgrep -x sge_execd");
        node.sh("env -i PATH=/usr/sbin:/usr/bin sge_execd\n" + SECOND_HOST).ok();
        cluster().startAgent("");
        node.awaitSuccess("[ -z \"$(qselect -qs u)\" ]");
    }

    @ParameterizedTest
    @ValueSource(strings = {"qrsh", "qlogin"})
    void aLoginJoinsItsOwnJobThoughAnotherIsNewerAndMeetsItsLimit(String client) {
        Node node = cluster().node;
        String newer = "newer-" + client;
        String pam = node.read(Sshd.PAM);
        node.write(
                Sshd.PAM,
                "account optional pam_exec.so " + Node.TREE + "/bin/cgwarden start --user ada --job " + newer + "\n"
                        + pam);
        String typed = "echo in $(" + WHERE + "); " + Node.WORKLOADS + "/hold 150 3600\n";
        Result login;
        try {
            login = node.sh(Node.asUser(OWNER, client + " -now no -l h_rss=64M"), typed);
        } finally {
            node.write(Sshd.PAM, pam);
        }

        assertThat(login.out()).as("%s", login).containsPattern("(?m)^in [0-9]+$");
        String id = login.out().replaceFirst("(?sm).*^in ([0-9]+)$.*", "$1");
        cluster().jobs.awaitEnd(id).expectEnded("memory-limit");
        assertThat(cluster().jobs.end(newer).cpuSeconds()).isZero();
        node.await().until(() -> !cluster().isListed(id));
    }

    @Test
    void qrshWithACommandStillHearsOfAKill() {
        Result killed = cluster().asOwner("qrsh -now no -l h_rss=64M " + Node.WORKLOADS + "/hold 200 3600");

        assertThat(killed.expect(137).err()).contains("killed: memory limit of 64 MiB");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-t 2"})
    void tasksOnAnotherHostShareOneJobThereWhichEndsWithTheWhole(String array) {
        String burn = TASK + Node.WORKLOADS + "/burn 0.3";
        String leave = TASK + Node.quote("setsid sleep 3600 </dev/null >/dev/null 2>&1 & echo left $!");
        String id = cluster().submit(ON_BOTH + " " + array, burn + " & " + burn + "; wait; " + leave)
                + (array.isEmpty() ? "" : "_2");

        String output = cluster().output(id);

        assertThat(output).matches("left [0-9]+\n");
        JobReport job = cluster().jobs.awaitEnd(id).expectEnded("completed");
        assertThat(List.of(
                        job.number("slots"), job.mebibytes("limits/memory_bytes"), job.number("limits/wall_seconds")))
                .containsExactly(2.0, 100.0, 3600.0);
        assertThat(job.cpuSeconds()).isGreaterThan(0.6);
        assertThat(cluster().agent.history(id)).hasSize(1);
        assertThat(cluster().jobs.isAlive(Long.parseLong(output.replaceAll("\\D", ""))))
                .isFalse();
        cluster().node.awaitSuccess("! pgrep -x rsh-daemon");
    }

    @Test
    void openMpiStartsItsRanksOnAnotherHostInsideTheJob() {
        String ranks = Node.SCRATCH + "/ranks";
        cluster()
                .node
                .sh("mpicc -o " + ranks + " " + Node.quote(Project.RESOURCES + "/mpi/ranks.c"))
                .ok();
        String mpirun = "mpirun -np 3 --bind-to none --mca pml ob1 --mca btl self,tcp --mca mpi_yield_when_idle 1 ";
        String literal = TASK.replace("-nostdin", "-noshell") + "/bin/echo 'a; $b'";

        String id = cluster().submit(ON_BOTH.replace("50M", "200M"), mpirun + ranks + " 60; " + literal);

        assertThat(cluster().output(id)).contains("3 ranks", "a; $b");
        assertThat(cluster().jobs.awaitEnd(id).expectEnded("completed").mebibytes("memory_peak_bytes"))
                .isGreaterThan(120);
    }

    @Test
    void aTaskOnAnotherHostIsKilledAtThatHostsShareAndSaysWhy() {
        String id = cluster().submit(ON_BOTH, TASK + Node.WORKLOADS + "/hold 150 3600; echo status $?");

        assertThat(cluster().output(id)).contains("killed: memory limit of 100 MiB", "status 137");
        cluster().jobs.awaitEnd(id).expectEnded("memory-limit");
    }
}
