package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The agent's folders are open to a group, and a member has left things in them. */
class FoldersIT extends OnFreshNode {
    private static final String FOLDERS = "/var/lib/cgwarden /var/log/cgwarden /run/cgwarden";

    private void openFoldersToAda() {
        node.addUsers("ada");
        node.sh("install -d -g ada -m 2775 " + FOLDERS).ok();
    }

    @Test
    void theirModeIsMendedAndLogged() {
        openFoldersToAda();
        startAgent("");

        assertThat(node.sh("stat -c %a " + FOLDERS).lines()).containsOnly("2755");
        node.await()
                .untilAsserted(
                        () -> assertThat(logLines("WARN.*group could write")).hasSize(3));
    }

    @Test
    void aStickyFolderForTheSocketIsLeftAsItIs() {
        node.sh("install -d -m 1777 /run/cgwarden").ok();
        startAgent("");

        assertThat(node.sh("stat -c %a /run/cgwarden").lines()).containsExactly("1777");
    }

    @Test
    void whatAMemberLeftIsNeitherTrustedNorFollowed() {
        startAgent("");
        jobs.run("real", "", "true").ok();
        agent.stop();
        node.sh("sed s/real/forged/g /var/lib/cgwarden/history.jsonl >/run/forged && mkdir /run/precious")
                .ok();
        openFoldersToAda();
        node.as("ada", """
                        set -e; cd /var/lib/cgwarden
                        cp /run/forged history.jsonl.1; mkfifo history.jsonl.2; mv jobs old; mkdir jobs
                        cd /var/log/cgwarden; rm -f agent.log; touch agent.log; mkdir jobs
                        cd /run/cgwarden; rm -f agent.sock.lock; ln -s /run/precious/made agent.sock.lock""").ok();

        agent.start();
        assertThat(node.sh("ls /run/precious").out()).isEmpty();
        jobs.run("guilty", "--cpu-time 20ms", "burn 20").expect(137);

        assertThat(jobs.listed("history")).map(job -> job.text("job")).containsExactly("real", "guilty");
        node.awaitSuccess("test -s /var/log/cgwarden/jobs/root/guilty.log");
        assertThat(node.sh("stat -c %U /var/log/cgwarden/agent.log /var/lib/cgwarden/jobs")
                        .lines())
                .containsOnly("root");
        assertThat(agent.log()).contains("history.jsonl.1");
    }

    @Test
    void aMembersCopyOfTheConfigurationIsNotUsed() {
        startAgent("access.trusted = nobody");
        agent.stop();
        node.sh("sed s/nobody/ada/ /var/lib/cgwarden/last-good.conf >/run/forged && rm /run/cgwarden/*.last-good")
                .ok();
        openFoldersToAda();
        node.as("ada", "cd /var/lib/cgwarden && rm -f last-good.conf && cp /run/forged last-good.conf")
                .ok();
        node.sh("chmod g-w " + FOLDERS).ok();
        agent.configure("{{{");

        assertThat(agent.launch("timeout 20").result().err())
                .contains("cgwarden.conf")
                .doesNotContain("listening");
    }
}
