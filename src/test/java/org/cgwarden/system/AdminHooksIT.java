package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.stream.IntStream;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The programs of hooks.on-kill and hooks.on-stuck. */
@Tag("long")
class AdminHooksIT extends OnFreshNode {
    private static final String HOOK = "/run/admin/hook";

    private void start(String key, String timeout, String script) {
        node.write(HOOK, "#!/bin/bash\n" + script + "\n");
        startAgent("hooks { %s = %s, timeout = %s }".formatted(key, HOOK, timeout));
    }

    private void kill(String id) {
        node.sh("cgwarden start --job %1$s && cgwarden kill %1$s".formatted(id)).ok();
    }

    private void awaitLog(String regex) {
        node.await().untilAsserted(() -> assertThat(logLines(regex)).as(regex).isNotEmpty());
    }

    private void awaitGone(String pidFile) {
        List<String> pids = node.sh("cat " + pidFile).lines();
        node.await()
                .untilAsserted(() -> assertThat(pids).isNotEmpty().noneMatch(pid -> jobs.isAlive(Long.parseLong(pid))));
    }

    @Test
    void aKillIsToldOnceToAProgramThatOnlyRootCanChange() {
        start(
                "on-kill",
                "1h",
                "cat >>/run/told; tr '\\0' '\\n' </proc/$$/environ >/run/environment; echo $# $PWD >/run/call");
        jobs.run("fine", "", "true").ok();
        jobs.run("fat", "--memory 30M --name '$(touch /run/ran)'", "hold 100 0").expect(137);
        awaitLog("job fat: hooks.on-kill has run");

        assertThat(node.sh("cat /run/environment").lines())
                .singleElement()
                .asString()
                .startsWith("PATH=/usr/local/sbin:");
        assertThat(node.sh("cat /run/call").text()).isEqualTo("0 /");

        node.addUsers("alice");
        List<String> faults = List.of(
                "chmod g+w hook",
                "chown alice hook",
                "chmod 1777 .",
                "chown alice .",
                "chmod a-x hook",
                "rm hook",
                "rm hook && ln -s hook hook",
                "ln -sf /run/good/hook %1$s/link && ln -sf %1$s/link hook".formatted(Node.SCRATCH));
        node.sh("cp -a /run/admin /run/good").ok();
        String mend = "rm -r /run/admin && cp -a /run/good /run/admin && cd /run/admin && ";
        for (int each = 0; each < faults.size(); each++) {
            node.sh(mend + faults.get(each)).ok();
            kill("unsafe" + each);
            awaitLog("job unsafe" + each + ": hooks.on-kill is not run");
        }
        assertThat(node.sh("cgwarden check").out().replaceAll("\\s+", " "))
                .contains("hooks.on-kill will not be run: others than root can change " + Node.SCRATCH);
        assertThat(node.sh("cgwarden status").text()).contains("Hook failures: " + faults.size() + " ");
        assertThat(node.sh("cat /run/told").lines()).hasSize(1);
        JsonNode told = node.sh("cat /run/told").json();
        assertThat(told).isEqualTo(agent.report("fat"));

        node.sh(mend + "ln -sf ../good/hook hook && printf '#!/bin/sh\\necho no mail >&2; exit 3' >../good/hook")
                .ok();
        kill("linked");
        awaitLog("job linked: hooks.on-kill failed with status 3: no mail");

        hooksThatHangHoldUpNoKillAndNoStop();
    }

    private void hooksThatHangHoldUpNoKillAndNoStop() {
        node.write(HOOK, "#!/bin/sh\necho $$ >>/run/pids; exec sleep 3600\n");
        IntStream.range(0, 6).forEach(each -> kill("behind" + each));
        node.awaitSuccess("test $(wc -l </run/pids) -ge 4");

        agent.stop().ok();

        assertThat(node.sh("cat /run/pids").lines()).hasSize(4).allMatch(pid -> jobs.isAlive(Long.parseLong(pid)));
    }

    @Test
    void theTimeLimitEndsAHookWithItsChildrenEvenAfterTheAgentsStop() {
        start("on-kill", "2s", """
                (sleep 3600 & echo $! >>/run/pids)
                [ -e /run/plain ] || { setsid sleep 3600 & echo $! >>/run/pids; }
                echo $$ >>/run/pids; touch /run/begun; exec sleep 3600""");
        kill("first");
        awaitLog("job first: hooks.on-kill was killed after 2 s");
        awaitGone("/run/pids");

        node.sh("rm -f /run/pids /run/begun; touch /run/plain").ok();
        kill("second");
        node.awaitSuccess("test -e /run/begun");
        agent.kill();
        awaitGone("/run/pids");
    }

    @Test
    void aStuckJobIsToldOnceAcrossAgents() {
        start("on-stuck", "60s", "cat >>/run/told");
        makeUnkillable(jobs.startSleeper("undying", ""));
        jobs.end("undying");
        awaitLog("job undying: hooks.on-stuck has run");
        node.awaitSuccess("grep -q '\"state\":\"stuck\"' " + agent.stateDir() + "/jobs/*.json");

        agent.kill();
        agent.start();
        node.await().until(() -> logLines("job undying is stuck").size() == 2);
        makeKillable();
        jobs.awaitEnd("undying");

        assertThat(node.sh("jq -r '.job + \" \" + .state' /run/told").lines()).containsExactly("undying stuck");
    }
}
