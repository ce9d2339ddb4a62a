package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.Collections;
import java.util.List;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each signal reaches the command once, whoever else it is sent to. Signal 40 is real-time, so none is merged. */
interface Signals extends OnNode {
    @ParameterizedTest
    @ValueSource(strings = {"-$launcher", "$launcher", "$launcher $command $witness", "$witness $command $launcher"})
    default void tenSignalsArriveAsTen(String targets) {
        assertThat(received("", "for n in {1..10}; do kill -40 " + targets + "; done"))
                .isEqualTo(Collections.nCopies(10, "40"));
    }

    @Test
    default void moreSignalsThanTheLauncherHoldsAreNeitherLostNorDoubled() {
        assertThat(received("", "for n in {1..300}; do kill -40 -$launcher $launcher; done"))
                .isEqualTo(Collections.nCopies(600, "40"));
    }

    @Test
    default void aSignalToTheGroupDoesNotHideALaterOneToTheLauncher() {
        assertThat(received("", "kill -TERM -$launcher; sleep 1; kill -TERM $launcher"))
                .containsExactly("15", "15");
    }

    @Test
    default void anOldSignalToTheWitnessIsNotCountedWithOneThatItIsSlowToTell() {
        assertThat(received("", "kill -40 $witness; sleep 1; kill -STOP $witness; kill -40 -$launcher $launcher"))
                .containsExactly("40", "40");
    }

    @Test
    default void aSignalToTheWitnessAloneHidesNoLaterOne() {
        assertThat(received("", "kill -40 $witness; sleep 1; kill -40 -$launcher $launcher"))
                .containsExactly("40", "40");
    }

    @Test
    default void aCommandThatLeftTheGroupGetsTheGroupsSignals() {
        assertThat(received("setsid", "kill -TERM -$launcher")).containsExactly("15");
    }

    @ParameterizedTest
    @ValueSource(strings = {"-x cgwarden", "-f cgwarden", "-f 'job signals'"})
    default void aSignalToLaunchersByNameIsPassedOn(String pattern) {
        assertThat(received("", "pkill -TERM --session $launcher " + pattern)).containsExactly("15");
    }

    @ParameterizedTest
    @ValueSource(strings = {"STOP", "KILL"})
    default void signalsArePassedOnAfterTheWitnessGets(String signal) {
        assertThat(received("", "kill -" + signal + " $witness; kill -TERM $launcher"))
                .containsExactly("15");
    }

    @ParameterizedTest
    @CsvSource({"systemd, $launcher $witness", "slurmstepd, $launcher $witness $command"})
    default void aManagersSignalToAllThatItTracksArrivesOnce(String name, String targets) {
        String script = "printf %s >/proc/$$/comm; kill -40 %s; sleep 1".formatted(name, targets);

        assertThat(received("", script)).containsExactly("40");
    }

    @Test
    default void aStopThatIsTakenBackAtOnceLeavesNobodyStopped() {
        // With job control the launcher's group is no orphan, so it can stop.
        String script = """
                set -m; mkfifo %1$s
                cgwarden run -- bash -c 'echo >%1$s; sleep 2; echo woke' &
                set +m; read -r <%1$s; rm %1$s
                kill -TSTP $!; kill -CONT -- -$!; wait $!
                """;

        assertThat(node().sh(script.formatted(Node.SCRATCH + "/begun")).text()).isEqualTo("woke");
    }

    @Test
    default void theWitnessIsOutsideTheJobHoldsNoFileAndDiesWithTheLauncher() {
        Running job = jobs().runUntilReady("witnessed", "", "echo ready; exec sleep 3600");
        long witness = witnessOf(job);

        assertThat(node().read("/proc/" + witness + "/cgroup")).doesNotContain("job.witnessed");
        node().await()
                .untilAsserted(() -> assertThat(
                                node().sh("readlink /proc/" + witness + "/fd/*").lines())
                        .hasSize(2)
                        .allMatch(file -> file.matches("socket:.*|.*signalfd.*")));
        node().sh("kill -STOP " + witness).ok();
        job.signal("KILL");
        node().await().until(() -> !jobs().isAlive(witness));
    }

    @Test
    default void theLauncherReapsItsWitness() {
        // A subreaper inherits whatever the launcher leaves.
        String script = """
                import ctypes, os, subprocess
                ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
                subprocess.run(["cgwarden", "run", "--", "true"], check=True)
                try:
                    print(os.wait())
                except ChildProcessError:
                    print("no child")
                """;

        assertThat(node().sh("python3 -", script).text()).isEqualTo("no child");
    }

    private long witnessOf(Running job) {
        String find = "pgrep -x signal-witness -P " + job.pid();
        node().awaitSuccess(find);
        return node().sh(find).number();
    }

    /** What a command gets from a script that knows $launcher, $command and $witness. */
    private List<String> received(String through, String script) {
        Running job = node().background("exec cgwarden run --job signals -- " + through + " list-signals")
                .awaitOutput("ready");
        String command = job.soFar().out().strip().replace("ready ", "");
        String known = "launcher=%d command=%s witness=%d ".formatted(job.pid(), command, witnessOf(job));
        node().write(Node.SCRATCH + "/sender", script);
        node().sh(known + bash(". " + Node.SCRATCH + "/sender")).ok();
        // The launcher keeps the order of signals, so this one comes last.
        job.signal("RTMAX");
        List<String> lines = job.result().lines();
        return lines.subList(1, lines.size());
    }
}
