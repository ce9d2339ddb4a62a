package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Logging resumes by itself once its folder is mended, with what could not be written meanwhile. */
@Tag("long")
class LogFolderIT extends OnFreshNode {
    @Test
    void theLogRotatesAndStaysPrivate() {
        startAgent("agent.log-max-size = 5K");
        node.sh("for n in $(seq 80); do cgwarden run --job j$n -- true; done").ok();

        node.awaitSuccess("grep -q 'job j80 ' /var/log/cgwarden/agent.log");
        assertThat(node.sh("cd /var/log/cgwarden; stat -c '%n %a' agent.log*").lines())
                .containsExactly("agent.log 600", "agent.log.1 600", "agent.log.2 600", "agent.log.3 600");
    }

    @ParameterizedTest
    @CsvSource({
        "'mount --mkdir -t tmpfs -o ro,mode=755 tmpfs /run/logs/here', 'mount -o remount,rw /run/logs/here'",
        "'mount --mkdir -t tmpfs -o ro,mode=755 tmpfs /run/logs', umount /run/logs",
        "'mount --mkdir -t tmpfs -o size=64k,mode=755 tmpfs /run/logs; ! cat /dev/zero >/run/logs/x', rm /run/logs/x"
    })
    void readOnlyMissingOrFullAtTheStart(String fault, String remedy) {
        node.sh(fault).ok();
        startAgent("agent.log-dir = \"/run/logs/here\"");
        jobs.run("unheard", "--cpu-time 20ms", "burn 20").expect(137);

        node.sh(remedy).ok();

        node.awaitSuccess("grep -q \"cannot write to the owner's log\" /run/logs/here/agent.log");
        jobs.run("heard", "--cpu-time 20ms", "burn 20").expect(137);
        node.awaitSuccess("grep -q 'job heard killed' /run/logs/here/jobs/root/heard.log");
        assertThat(node.read("/run/logs/here/agent.log"))
                .containsOnlyOnce("listening on")
                .containsSubsequence("job unheard killed", "job heard killed");

        node.sh("rm -r /run/logs/here/*").ok();
        jobs.run("again", "--cpu-time 20ms", "burn 20").expect(137);
        node.awaitSuccess("grep -q 'job again killed' /run/logs/here/agent.log");
    }
}
