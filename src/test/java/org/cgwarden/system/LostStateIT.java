package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Running;
import org.cgwarden.harness.StandInGpus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An agent takes over a job whose state is damaged, or cannot be read. */
@Tag("long")
class LostStateIT extends OnFreshNode {
    private static final String BOUND_BY_MODES = "setpriv --bounding-set -dac_override,-dac_read_search";

    @BeforeEach
    void startFirstAgent() {
        startAgent("");
    }

    @Test
    void whileAStateCannotBeReadNoChangeIsGrantedThatItWouldUndo() {
        long sleeper = jobs.startSleeper("unread", "--cpu-time 1h");
        String state = agent.stateDir() + "/jobs/*.json";
        agent.stop();
        node.sh("chmod 0 " + state).ok();
        agent.start(BOUND_BY_MODES);

        for (String change : List.of("update unread --cpu-time 2h", "suspend unread")) {
            assertThat(node.sh("cgwarden " + change).expect(125).err()).contains("cannot be read just now");
        }
        node.sh("cgwarden resume unread").ok();

        node.sh("chmod 600 " + state).ok();
        node.awaitSuccess("cgwarden report --json unread | grep -q 'cpu_seconds.: *3600'");
        node.sh("cgwarden update unread --cpu-time 2h").ok();
        assertThat(jobs.report("unread").expectRunning().number("limits/cpu_seconds"))
                .isEqualTo(7200);
        assertThat(jobs.isAlive(sleeper)).isTrue();
        node.await().until(() -> agent.log().contains("job unread can be read again"));
        assertThat(agent.log()).contains(".json: permission denied");
    }

    @Test
    void aStateThatProvesDamagedOnlyAtALaterTryIsKeptForTheAdmin() {
        long sleeper = jobs.startSleeper("garbled", "--cpu-time 1h");
        String folder = agent.stateDir() + "/jobs/";
        agent.stop();
        node.sh("cd " + folder + " && truncate -s 9 *.json && chmod 0 *.json").ok();
        agent.start(BOUND_BY_MODES);

        node.sh("chmod 600 " + folder + "*.json").ok();

        node.awaitSuccess("test -s " + folder + "*.unreadable && cgwarden update garbled --cpu-time 2h");
        assertThat(jobs.isAlive(sleeper)).isTrue();
    }

    @Test
    void anEpilogThatMayBeAnOldAttemptsEndsTheJobOnlyOnceItIsEmpty() {
        long sleeper = jobs.startSleeper("lost", "--attempt a1 --memory 1G");
        damageEveryState();

        node.sh("cgwarden exec --job lost --attempt a1 -- true").ok();
        assertThat(node.sh("cgwarden end --job lost --attempt a1").ok().err()).contains("still has processes");
        assertThat(jobs.isAlive(sleeper)).isTrue();

        node.sh("kill " + sleeper).ok();
        node.awaitSuccess("cgwarden end --job lost --attempt a1 | grep 'job lost'");
        jobs.awaitNoCgroups("lost");
    }

    @Test
    void aJobIsNotSaidToHaveCompletedAndGetsNoAdviceFromWhatIsLeftOfItsFigures() {
        jobs.start("lost", "--memory 1G");
        Running command = jobs.execUntilReady("lost", "echo ready; sleep 3600");
        damageEveryState();
        assertThat(node.sh("cgwarden status").text()).contains("(state lost)");
        node.sh("cgwarden update lost --wall-time 1h").ok();
        // Long enough for advice, had its figures been known.
        node.sh("sleep 3").ok();

        JobReport ended = jobs.end("lost").expectEnded("abandoned");

        command.result().expect(137);
        assertThat(ended.text("message")).contains("lost with its state").doesNotContain("advice", "efficient");
        assertThat(List.of("wall_seconds", "suspended_seconds", "cpu_seconds", "memory_peak_bytes"))
                .allMatch(ended::isNull);
    }

    @Test
    void aJobThatIsFrozenShowsAsSuspendedUntilItIsResumed() {
        jobs.startSleeper("lost", "");
        node.sh("cgwarden suspend lost").ok();
        damageEveryState();

        assertThat(jobs.report("lost").json().get("suspended").asBoolean()).isTrue();
        node.sh("cgwarden resume lost").ok();
        assertThat(jobs.report("lost").json().get("suspended").asBoolean()).isFalse();
    }

    @Test
    void aHookIsToldToRunOutsideAJobThatNoLongerKnowsItsOwner() {
        node.addUsers("ada");
        jobs.start("lost", "--user ada");
        damageEveryState();

        agent.as("ada", "cgwarden exec --hook --job lost -- true").expect(66);
        assertThat(jobs.report("lost").text("user")).isEqualTo("(unknown)");
    }

    @Test
    void aRepeatedStartSparesTheJobEvenAfterAnUpdate() {
        long sleeper = jobs.startSleeper("lost", "--attempt a1");
        damageEveryState();
        node.sh("cgwarden update lost --wall-time 1h").ok();

        jobs.start("lost", "--attempt a1");

        assertThat(jobs.isAlive(sleeper)).isTrue();
    }

    @Test
    void anOldAttemptsEpilogThatRacesWithTheFirstCommandKillsNothing() {
        node.sh("for job in {1..100}; do cgwarden start --job j$job --attempt new || exit; done")
                .ok();
        damageEveryState();

        node.sh("""
                for job in {1..100}; do
                  cgwarden end --job j$job --attempt old >/dev/null 2>&1 &
                  cgwarden exec --job j$job --attempt new -- sleep 0.05 || exit
                done
                """).ok();
    }

    @Test
    void noGpuIsGrantedThatTheJobMayHold() {
        node.sh(StandInGpus.MAKE).ok();
        agent.stop();
        startAgent(StandInGpus.DEVICES + "gpus.source = allocate");
        jobs.startSleeper("lost", "--gpus 2");
        damageEveryState();

        assertThat(Jobs.refusal(jobs.run("second", "--gpus 1", "true"))).contains("job lost has lost its state");
        jobs.run("without", "", "true").ok();
        jobs.end("lost");
        jobs.run("third", "--gpus 1", "true").ok();
    }

    @Test
    void aJobWhoseProcessesCannotBeListedKeepsNoAgentFromStartingAndIsTriedAgain() {
        long sleeper = jobs.startSleeper("lost", "");
        String lists = "$(find /sys/fs/cgroup -path '*/job.lost.*' -name cgroup.procs)";
        agent.stop();
        node.sh("truncate -s 40 " + agent.stateDir() + "/jobs/*.json && chmod 0 " + lists)
                .ok();

        agent.start(BOUND_BY_MODES);

        jobs.run("other", "--cpu-time 100ms", "burn 30").expect(137);
        node.sh("chmod 644 " + lists).ok();
        node.awaitSuccess("cgwarden update lost --wall-time 1h");
        assertThat(jobs.isAlive(sleeper)).isTrue();
    }

    /** The agent dies after it has recorded a job, and before it has removed the job's state and cgroups. */
    @Test
    void noCommandRunsInAJobThatHadEnded() {
        node.sh("cgwarden start --job lost").ok();
        String removals = "?unlink,unlinkat,?rmdir";
        Running tracer = node.background(
                        "exec strace -f -o /dev/null -e trace=%1$s -e inject=%1$s:error=EIO -p %2$d 2>&1"
                                .formatted(removals, agent.process().pid()))
                .awaitOutput("attached");
        jobs.end("lost");
        node.await().until(() -> !agent.history("lost").isEmpty());
        agent.kill();
        node.await().until(tracer::isDone);
        node.sh("truncate -s 40 " + agent.stateDir() + "/jobs/*.json").ok();
        agent.start();

        assertThat(node.sh("cgwarden exec --job lost -- echo ran").out()).isEmpty();
        jobs.awaitNoCgroups("lost");
        assertThat(agent.history("lost")).hasSize(1);
    }

    @Test
    void theDamagedFileGoesWithItsJob() {
        jobs.startSleeper("lost", "");
        damageEveryState();
        node.sh("ls " + agent.stateDir() + "/jobs/*.unreadable").ok();

        jobs.end("lost");

        node.awaitSuccess("test -z \"$(ls " + agent.stateDir() + "/jobs)\"");
    }

    private void damageEveryState() {
        agent.stop();
        node.sh("truncate -s 40 " + agent.stateDir() + "/jobs/*.json").ok();
        agent.start();
    }
}
