package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.refusal;

import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** Who may do what, with real accounts: ada and bob own jobs, and batch is trusted. */
interface Access extends OnNode {
    @Test
    default void anOwnerCannotStartChangeOrEndJobsNotEvenTheirOwn() {
        long sleeper = jobs().startSleeper("adas", "--user ada --memory 64M");

        for (String command : List.of(
                "start --job new",
                "run -- echo ran",
                "start --job adas --attempt 2",
                "update adas --memory 1G",
                "release adas",
                "release --all",
                "end --job adas",
                "reload")) {
            assertThat(refusal(node().as("ada", "cgwarden " + command))).contains("root");
        }

        assertThat(jobs().listed("status"))
                .singleElement()
                .satisfies(
                        job -> assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(64));
        assertThat(jobs().isAlive(sleeper)).isTrue();
    }

    @Test
    default void aJobIsJoinedSeenAndKilledByItsOwnerAndNoOtherUser() {
        long sleeper = jobs().startSleeper("private", "--user ada --queue secret");

        for (String command : List.of(
                "exec --job private -- echo ran",
                "attach --job private --pid $$",
                "kill private",
                "status private",
                "report private")) {
            assertThat(refusal(node().as("bob", "cgwarden " + command))).doesNotContain("secret");
        }
        assertThat(node().as("bob", "cgwarden status; cgwarden status --json").text())
                .doesNotContain("private")
                .endsWith("]");
        assertThat(jobs().isAlive(sleeper)).isTrue();

        assertThat(node().as("ada", "cgwarden exec --job private -- id -un").text())
                .isEqualTo("ada");
        assertThat(node().as("ada", "cgwarden status --json").text()).contains("private");
        node().as("ada", "cgwarden kill private").ok();
        jobs().end("private").expectEnded("killed");

        assertThat(node().as("ada", "cgwarden history --json").text()).contains("private");
        assertThat(node().as("bob", "cgwarden history --json").text()).doesNotContain("private");
        refusal(node().as("bob", "cgwarden report private"));
        assertThat(node().as("bob", "grep -rls private " + agent().stateDir() + " " + agent().logDir())
                        .out())
                .isEmpty();
    }

    @Test
    default void aTrustedAccountStartsUpdatesAndEndsJobsButCannotBecomeTheirOwner() {
        node().as("batch", "cgwarden start --job trusted --user ada && cgwarden update trusted --memory 64M")
                .ok();
        JobReport job = new JobReport(
                node().as("batch", "cgwarden end --json --job trusted").json());

        assertThat(job.text("user")).isEqualTo("ada");
        assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(64);
        assertThat(refusal(node().as("batch", "cgwarden run --user ada -- id"))).contains("root");
    }

    @Test
    default void runWithAUserKeepsNothingOfRoot() {
        node().sh("groupadd -f physics && usermod -aG physics ada").ok();
        String identity = "grep -E '^(Uid|Gid|Groups|CapPrm|CapEff)' /proc/self/status";

        assertThat(jobs().run("dropped", "--user ada", identity).lines())
                .isEqualTo(node().as("ada", identity).lines());
    }

    @Test
    default void anOwnerAttachesOnlyProcessesThatAreWhollyTheirs() {
        jobs().start("gathers", "--user ada");
        String sleep = "echo ready; exec sleep 3600";
        Running own = node().background(Node.asUser("ada", sleep)).awaitOutput("ready");
        Running bobs = node().background(Node.asUser("bob", sleep)).awaitOutput("ready");
        Running setuid = node().background("exec setpriv --ruid ada --euid root bash -pc '" + sleep + "'")
                .awaitOutput("ready");

        refusal(node().as("ada", "cgwarden attach --job gathers --pid " + bobs.pid()));
        refusal(node().as("ada", "cgwarden attach --job gathers --pid " + setuid.pid()));
        node().as("ada", "cgwarden attach --job gathers --pid " + own.pid()).ok();
        node().sh("cgwarden attach --job gathers --pid " + setuid.pid()).ok();
        jobs().end("gathers");

        own.result().expect(137);
        setuid.result().expect(137);
        bobs.signal("TERM");
        bobs.result().expect(143);
    }

    @Test
    default void noProcessMovesFromOneJobToAnother() {
        long sleeper = jobs().startSleeper("tight", "--user ada --memory 32M");
        jobs().start("roomy", "--user ada");

        refusal(node().as("ada", "cgwarden exec --job tight -- cgwarden exec --job roomy -- echo ran"));
        refusal(jobs().exec("tight", "cgwarden run -- echo ran"));
        refusal(node().sh("cgwarden attach --job roomy --pid " + sleeper));

        assertThat(node().read("/proc/" + sleeper + "/cgroup"))
                .contains("job.tight.")
                .doesNotContain("job.roomy.");
        assertThat(jobs().exec("tight", "cgwarden exec --job tight -- " + bash("echo $CGWARDEN_JOB"))
                        .text())
                .isEqualTo("tight");
        node().await().untilAsserted(() -> assertThat(jobs().listed("status")).hasSize(2));
    }
}
