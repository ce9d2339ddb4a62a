package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A user who logs in to a host that root has not set up. An emulated JVM is slow to start, so each step builds on the
 * last, and those that need a further agent are left to the soak.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class UsersOwnAgent {
    private static final String OWNER = "owner";
    private static final String SOCKET = "/run/user/1000/cgwarden/agent.sock";
    private static final String AGENTS = "pgrep -u owner -x java";
    private static final String CPUS = "grep Cpus_allowed_list /proc/%s/status | cut -f2";
    private static final String LOOSELY = "only by affinity, which it could widen";

    private final Node node;
    private final Sshd sshd;

    /** The node has neither a configuration nor a socket, and lets the owner in through pam_systemd. */
    UsersOwnAgent(Sshd sshd) {
        this.node = sshd.node();
        this.sshd = sshd;
    }

    @Test
    @Order(1)
    void aUserWithNoSystemdOfTheirOwnIsToldWhatToDo() {
        node.addUsers("ada");

        Result result = node.as("ada", "XDG_RUNTIME_DIR=/run/user/1000 cgwarden run -- echo ran");

        assertThat(result.expect(69).err()).hasLineCount(1).contains("loginctl enable-linger");
        assertThat(result.out()).isEmpty();
    }

    @Test
    @Order(2)
    void twoFirstRunsShareOneAgentAndOneOfThemOutlivesTheLogin() {
        Result first = sshd.login(OWNER, """
                mkdir -p .config/cgwarden; echo defaults.pids = 77 >.config/cgwarden/cgwarden.conf
                nohup cgwarden run --job stays --memory 50M -- sh -c 'echo $$ >stays; exec sleep 3600' &>said </dev/null &
                cgwarden run --job first --slots 1 --memory 32M -- tail /dev/zero""");

        assertThat(first.expect(137).err())
                .contains(LOOSELY, "killed: memory limit of 32 MiB")
                .doesNotContain("probably");
        node.awaitSuccess("test -s ~owner/stays");
        assertThat(node.sh(AGENTS).lines()).hasSize(1);
        assertThat(own("cgwarden status").text()).contains("stays");
        assertThat(own("cgwarden report first").text()).contains("killed: memory limit");
        JobReport job = report("first").expectEnded("memory-limit");
        assertThat(job.number("limits/pids")).isEqualTo(77);
        assertThat(job.list("warnings")).singleElement().asString().contains(LOOSELY);
    }

    @Test
    @Order(3)
    void aJobIsBoundByAffinityAndOneThatWidensItStillMeetsItsCpuLimit() {
        Result result = own("cgwarden run --job wide --cpus 1 --cpu-time 2s -- sh -c "
                + Node.quote(CPUS.formatted("self") + "; taskset -c 0 burn & burn"));

        assertThat(result.expect(137).err()).contains("killed: CPU time limit");
        assertThat(result.out()).isEqualTo("1\n");
    }

    @Test
    @Order(4)
    void wallAndProcessLimitsHold() {
        assertThat(own("cgwarden run --wall-time 1s -- sleep 3600").expect(137).err())
                .contains("killed: wall");

        own("cgwarden run --job forks --pids 2 -- sh -c 'sleep 3600 & sleep 3600 & wait'");

        assertThat(report("forks").number("refused_forks")).isEqualTo(1);
    }

    @Test
    @Order(5)
    void neitherRootNorAHookTrustsItAndItServesNobodyElse() {
        String kept = "HOME=/home/owner XDG_RUNTIME_DIR=/run/user/1000 SUDO_UID=1000 ";
        assertThat(node.sh(kept + "cgwarden status").expect(69).err()).contains("/run/cgwarden/agent.sock");
        assertThat(refusal(node.sh("CGWARDEN_SOCKET=" + SOCKET + " cgwarden status")))
                .contains("not trusted");
        assertThat(node.sh("CGWARDEN_SOCKET=" + SOCKET + " speak ask command '' status")
                        .out())
                .contains("serves nobody else")
                .doesNotContain("stays");

        for (String hook : List.of(Cluster.CONF + "/plain/starter stays true", "cgwarden run --hook -- true")) {
            assertThat(own(hook).expect(69).err()).contains("/run/cgwarden/agent.sock");
        }
    }

    @ParameterizedTest
    @Order(6)
    @ValueSource(strings = {"/etc/cgwarden/cgwarden.conf", "/run/cgwarden/agent.sock"})
    void itIsNotUsedWhereRootHasPut(String file) {
        node.write(file, "");
        try {
            assertThat(own("cgwarden status").expect(69).err()).contains("/run/cgwarden/agent.sock");
        } finally {
            node.sh("rm " + file).ok();
        }
    }

    @Test
    @Order(7)
    void aCommandInsideSlurmsCgroupIsRefusedRatherThanLeftUnlimited() {
        String step = "/sys/fs/cgroup/job_9/step_0";
        String run = Node.asUser(OWNER, "cgwarden run --memory 32M -- echo ran");

        Result result = node.sh("mkdir -p %1$s; echo $$ >%1$s/cgroup.procs; %2$s".formatted(step, run));

        assertThat(result.expect(125).err()).contains("ask Slurm for the limits");
        assertThat(result.out()).isEmpty();
    }

    @Test
    @Order(8)
    @Tag("soak")
    void aKilledAgentIsReplaced() {
        String killed = node.sh(AGENTS).text();

        node.sh("kill -KILL " + killed).ok();

        node.awaitSuccess(AGENTS + " | grep -vx " + killed);
        JobReport job = new JobReport(own("cgwarden status --json stays").json());
        assertThat(job.expectRunning().mebibytes("limits/memory_bytes")).isEqualTo(50);
    }

    @Test
    @Order(9)
    void aReleasedJobLosesItsAffinity() {
        String sleeper = node.sh("cat ~owner/stays").text();
        assertThat(node.sh(CPUS.formatted(sleeper)).text()).matches("[01]");
        own("cgwarden release stays").ok();
        assertThat(node.sh(CPUS.formatted(sleeper)).text()).isEqualTo("0-1");
    }

    @Test
    @Order(10)
    void anIdleAgentLeavesOnlyItsHistory() {
        // With its last process the login ends, and then the user's systemd, which would take the agent with it.
        node.sh("loginctl enable-linger owner && kill $(cat ~owner/stays)").ok();

        node.awaitSuccess("! " + AGENTS + " && ! find /sys/fs/cgroup -name 'cgwarden*' | grep .");

        assertThat(node.exists(SOCKET)).isFalse();
        assertThat(node.sh("stat -c %U:%a ~owner/.local/state/cgwarden/guest").text())
                .isEqualTo("owner:700");
        assertThat(own("cgwarden history").text()).contains("first", "wide", "stays");
    }

    @Test
    @Order(11)
    @Tag("soak")
    void aDelegatedCpusetCannotBeWidened() {
        node.write("/run/systemd/system/user@.service.d/delegate.conf", "[Service]\nDelegate=yes\n");
        node.sh("systemctl daemon-reload && systemctl restart user@1000").ok();

        Result result = own("cgwarden run --cpus 1 -- taskset -c 0-1 sh -c " + Node.quote(CPUS.formatted("self")));

        assertThat(result.text()).isEqualTo("1");
        assertThat(result.err()).isEmpty();
    }

    /** Outside a login and without XDG's variables, as under cron. */
    private Result own(String script) {
        return node.as(OWNER, "export HOME=/home/owner; " + script);
    }

    private JobReport report(String id) {
        return new JobReport(own("cgwarden report --json " + id).json());
    }
}
