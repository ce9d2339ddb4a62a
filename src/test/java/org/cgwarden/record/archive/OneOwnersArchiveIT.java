package org.cgwarden.record.archive;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One owner's file in the archive takes no more, and only that owner's records wait. */
@NeedsSandbox
@Tag("long")
class OneOwnersArchiveIT {
    private static final String FILES = "/run/archive/v1/n1/";
    private static final String ALICES = FILES + "$(id -u alice).jsonl";

    private Node node;
    private Agent agent;

    @BeforeEach
    void archiveOneRecord() {
        node = Node.sandbox();
        node.addUsers("alice", "bob");
        node.sh("mkdir /run/archive").ok();
        agent = node.startAgent("history.archive-dir = \"/run/archive\", agent.node-name = n1");
        run("alice", "a0");
        awaitArchived("alice", "a0");
    }

    @AfterEach
    void endNode() {
        node.close();
    }

    @Test
    void aFileThatCannotGrow() {
        node.sh("""
                        set -e; mount --mkdir -t tmpfs -o size=4k tmpfs /run/quota
                        cp -p %1$s /run/quota/file; mount --bind /run/quota/file %1$s
                        head -c $((4096 - $(stat -c %%s %1$s))) /dev/zero | tr '\\0' '\\n' >>%1$s""".formatted(ALICES)).ok();
        othersGoOnAcrossARestart();
        node.sh("mount -o remount,size=1M /run/quota").ok();
        allArriveOnce();
    }

    @Test
    void aLeasedFile() {
        Running lease = node.background("exec lease " + ALICES).awaitOutput("leased");
        othersGoOnAcrossARestart();
        lease.signal("KILL");
        allArriveOnce();
    }

    private void othersGoOnAcrossARestart() {
        run("alice", "a1");
        run("bob", "b1");
        awaitArchived("bob", "b1");
        agent.kill();
        agent.start();
        run("alice", "a2");
        run("bob", "b2");
        awaitArchived("bob", "b1", "b2");
        assertThat(agent.log()).contains("cannot write to the archive");
    }

    private void allArriveOnce() {
        run("alice", "a3");
        awaitArchived("alice", "a0", "a1", "a2", "a3");
        agent.kill();
        agent.start();
        run("alice", "a4");
        awaitArchived("alice", "a0", "a1", "a2", "a3", "a4");
        awaitArchived("bob", "b1", "b2");
    }

    private void run(String user, String job) {
        node.sh("cgwarden run --user " + user + " --job " + job + " -- true").ok();
    }

    /** Sooner than the 45 s after which the kernel breaks a lease. */
    private void awaitArchived(String user, String... jobs) {
        String list = "grep -Po '\"job\":\"\\K\\w+' " + FILES + "$(id -u " + user + ").jsonl";
        node.await()
                .atMost(Duration.ofSeconds(35))
                .untilAsserted(() -> assertThat(node.sh(list).out().lines()).containsExactly(jobs));
    }
}
