package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.cluster.Sshd.WHERE;

import org.cgwarden.guest.Guest;
import org.cgwarden.harness.FakeSlurm;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Logins on cgroup v2, where pam_systemd puts each in a scope of its own. */
@Tag(Guest.TAG)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LoginsGuestIT {
    private static final String OWNER = "owner";

    private Node node;
    private Jobs jobs;
    private Sshd sshd;

    @BeforeAll
    void boot() {
        node = Guest.boot("--share", Sshd.files());
        Cluster.recordSyslog(node);
        sshd = Sshd.start(node);
        node.sh("cp " + Sshd.HOME + "/pam_systemd.so /lib/x86_64-linux-gnu/security/"
                        + " && echo 'session optional pam_systemd.so' >>/etc/pam.d/common-session"
                        + " && systemctl unmask systemd-logind && systemctl start systemd-logind")
                .ok();
        jobs = new Jobs(node, node.startAgent(FakeSlurm.SETTING));
        // An emulated agent is slow at its first login, and a hook lets in whoever it hears nothing about.
        node.sh("cgwarden login --user " + OWNER).expect(66);
    }

    @AfterAll
    void shutDown() {
        node.close();
    }

    @Test
    void aLoginLeavesItsSessionsScopeForItsJobAndMeetsItsLimit() {
        jobs.start("small", "--user owner --slots 1 --memory 64M");
        String script = "echo $XDG_RUNTIME_DIR; echo ready; %s; %s; nproc; hold 150 3600"
                .formatted(Cluster.gate("reloaded"), WHERE);
        Running login = sshd.loginUntilReady(OWNER, script);

        node.sh("systemctl daemon-reload && touch " + Node.SCRATCH + "/gate.reloaded")
                .ok();

        assertThat(login.result().expect(255).out().lines()).containsExactly("/run/user/1000", "ready", "small", "1");
        jobs.end("small").expectEnded("memory-limit");
        assertThat(sshd.refusalOf(OWNER)).contains("owner has no job");
    }

    @Test
    void aLoginStaysOutsideAJobThatLivesInSlurmsCgroupAndLeavesItAsItWas() {
        try (FakeSlurm slurm = new FakeSlurm(node)) {
            node.sh(FakeSlurm.prolog("81", OWNER)).ok();
            long task = slurm.startTask("81", OWNER);
            node.sh(FakeSlurm.taskProlog("81", task)).ok();

            assertThat(sshd.login(OWNER, "cat /proc/self/cgroup").text()).contains("/session-");

            assertThat(Cluster.syslog(node)).contains("login of owner stays outside its job: job 81 lives in its");
            assertThat(jobs.isAlive(task)).isTrue();
            JobReport job = jobs.end("81").expectEnded("completed");
            assertThat(job.list("warnings")).isEmpty();
        }
    }

    /** Runs after the tests above, and shares their boot for its real logins. */
    @Nested
    class WithoutRoot extends UsersOwnAgent {
        WithoutRoot() {
            super(sshd);
        }

        @BeforeAll
        void removeRootsAgentAndGate() {
            jobs.agent().stop();
            node.sh("rm -r /run/cgwarden /etc/cgwarden && sed -i /cgwarden/d " + Sshd.PAM)
                    .ok();
        }
    }
}
