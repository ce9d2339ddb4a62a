package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import java.util.List;
import java.util.function.Function;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** A command behaves under {@code run} as it would without. */
interface Transparency extends OnNode {
    @Test
    default void inputOutputAndArgumentsPassThroughUntouched() {
        Result result = node().sh(
                        "cgwarden run -- bash -c 'cat; printf \"[%s]\" \"$@\" >&2' - '' 'a b' --help -- @/etc/passwd é",
                        "one\ntwo");

        assertThat(result.ok().out()).isEqualTo("one\ntwo");
        assertThat(result.err()).isEqualTo("[][a b][--help][--][@/etc/passwd][é]");
    }

    @Test
    default void descriptorsSignalsDirectoryAndProcessGroupAreTheCallers() {
        String script = """
                cd /usr; umask 027; ulimit -n 77; exec 7</etc/passwd <&-
                env --ignore-signal=HUP,CHLD,PIPE --block-signal=USR2,TERM %1$s grep -E '^(Sig(Blk|Ign)|Umask)' /proc/self/status
                %1$s bash -c 'pwd; ulimit -n; ls /proc/$$/fd; ps -o pgid=,sid= $$' | sed "s/\\b$$\\b/caller/g" | tr -d ' '
                """;

        assertThat(node().sh(script.formatted("cgwarden run --")).lines())
                .contains("/usr", "7", "callercaller")
                .isEqualTo(node().sh(script.formatted("")).lines());
    }

    @Test
    default void theLauncherStaysOutsideTheJob() {
        assertThat(jobs().run("outside", "", bash("cat /proc/$PPID/comm /proc/$PPID/cgroup"))
                        .text())
                .startsWith("cgwarden")
                .doesNotContain("job.outside");
    }

    @Test
    default void aCommandThatCannotEnterItsCgroupsIsMovedThere() {
        String script = "umount --recursive /sys/fs/cgroup; cgwarden run --job moved -- cat /proc/self/cgroup";
        Function<Result, List<String>> hierarchies = result -> result.lines().stream()
                .filter(line -> line.contains("/job."))
                .map(line -> line.substring(0, line.indexOf('/')))
                .toList();

        assertThat(hierarchies.apply(node().sh("unshare --mount " + bash(script))))
                .isNotEmpty()
                .isEqualTo(hierarchies.apply(jobs().run("entered", "", "cat /proc/self/cgroup")));
    }

    @Test
    default void aCommandThatCannotBeRunGivesAShellsStatus() {
        assertThat(jobs().run("missing", "", "no-such-program").expect(127).err())
                .contains("no-such-program");
        assertThat(jobs().run("inert", "", "/etc/passwd").expect(126).err()).contains("/etc/passwd");
    }

    @Test
    default void sigtermToTheLauncherReachesTheCommand() {
        Running catches = jobs().runUntilReady("catches", "", "trap 'exit 42' TERM; sleep 3600 & echo ready; wait");
        Running dies = jobs().runUntilReady("dies", "", "echo ready; exec sleep 3600");

        catches.signal("TERM");
        dies.signal("TERM");

        catches.result().expect(42);
        dies.result().expect(143);
        jobs().report("dies").expectEnded("signalled");
    }

    @Test
    default void theCommandCanReadItsTerminal() {
        String reads = bash("[ -t 0 -a -t 1 ] && echo ready && read -r line </dev/tty && echo got $line");

        assertThat(node().sh("on-terminal $'typed\\n' cgwarden run -- " + reads).lines())
                .contains("got typed");
    }

    @Test
    default void ctrlCReachesTheCommandOnce() {
        assertThat(node().sh("on-terminal $'\\003' cgwarden run -- count-signal 2 0.3")
                        .text())
                .endsWith("received 1");
        node().sh("on-terminal $'\\003' cgwarden run -- " + bash("echo ready; exec sleep 3600"))
                .expect(130);
    }
}
