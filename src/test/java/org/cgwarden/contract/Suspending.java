package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** {@code suspend} and {@code resume}. */
interface Suspending extends OnNode {
    @Test
    default void aSuspendedJobStandsStillIsChargedNoWallTimeAndLendsItsCpu() {
        jobs().start("paused", "--slots 1");
        Running job = jobs().execUntilReady(
                        "paused", "echo ready; until [ -e /run/enough ]; do sleep 0.05; done; echo finished");
        String cpu = jobs().report("paused").text("cpus");

        assertThat(node().sh("cgwarden suspend paused && cgwarden suspend paused && touch /run/enough")
                        .lines())
                .containsOnly("job paused suspended");
        JobReport frozen = jobs().report("paused").expectRunning();
        double limit = Math.ceil(frozen.number("wall_seconds") - frozen.number("suspended_seconds"))
                + 2 * Math.sqrt(node().slowness());
        node().sh("cgwarden update paused --wall-time " + limit + "s").ok();
        assertThat(node().sh("cgwarden status").text()).contains("suspended");
        assertThat(jobs().cpusOf(jobs().startSleeper("borrower", "--slots 1"))).isEqualTo(cpu);
        node().await().until(() -> jobs().report("paused").expectRunning().number("wall_seconds") > limit);
        assertThat(job.isDone()).isFalse();

        node().sh("cgwarden resume paused").ok();
        assertThat(job.result().text()).endsWith("finished");
        JobReport ended = jobs().end("paused").expectEnded("completed");
        assertThat(ended.number("wall_seconds") - ended.number("suspended_seconds"))
                .isBetween(0.0, limit);
        node().sh("rm /run/enough").ok();
    }

    @Test
    default void aLaterAgentKeepsASuspensionButNeverFreezesAJobThatWasThawed() {
        for (String id : List.of("still", "thawed")) {
            jobs().startSleeper(id, "");
            node().sh("cgwarden suspend " + id).ok();
        }

        agent().kill();
        for (String cgroup : jobs().cgroups("thawed")) {
            node().sh("cd " + cgroup + "; [ ! -e freezer.state ] || echo THAWED >freezer.state;"
                            + " [ ! -e cgroup.freeze ] || echo 0 >cgroup.freeze")
                    .ok();
        }
        agent().start();

        assertThat(node().sh("cgwarden status | grep suspended").text())
                .contains("still")
                .doesNotContain("thawed");
        assertThat(node().sh("cat " + jobs().cgroupFile("thawed", "freezer.state", "cgroup.freeze"))
                        .text())
                .isIn("THAWED", "0");
        jobs().end("still");
        jobs().end("thawed");
    }

    @Test
    default void aSuspendedJobCanBeKilledOrReleasedButNotByItsOwnerSuspended() {
        long doomed = jobs().startSleeper("doomed", "--user ada");
        assertThat(Jobs.refusal(node().as("ada", "cgwarden suspend doomed"))).contains("only root");
        node().sh("cgwarden suspend doomed && cgwarden kill doomed").ok();
        assertThat(jobs().isAlive(doomed)).isFalse();
        jobs().end("doomed").expectEnded("killed");

        jobs().start("freed", "");
        Running freed = jobs().execUntilReady(
                        "freed", "echo ready; until [ -e /run/freed ]; do sleep 0.05; done; rm /run/freed");
        node().sh("cgwarden suspend freed && touch /run/freed && cgwarden release freed")
                .ok();
        freed.result().ok();
        jobs().end("freed").expectEnded("released");
    }
}
