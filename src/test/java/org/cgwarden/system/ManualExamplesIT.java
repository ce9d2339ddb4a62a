package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import org.cgwarden.harness.Manual;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Test;

/** The examples of the README and the manual, taken from the pages themselves. */
class ManualExamplesIT extends OnFreshNode {
    @Test
    void theReadmesFirstCommandPrintsWhatTheReadmeShows() {
        String command =
                Manual.examples(Manual.README, "sh").get(0).replaceFirst("(?s)^.*sudo target/", Node.HOME + "/");

        assertThat(Manual.comparable(node.sh(command).expect(137).err()))
                .isEqualTo(Manual.comparable(Manual.example(Manual.README, "text")));
    }

    @Test
    void theReadmesRuleGivesTheKillThatItDescribes() {
        startAgent(Manual.example(Manual.README, "hocon"));
        String commands =
                Iterables.getLast(Manual.examples(Manual.README, "sh")).replace("sudo ", "");

        Result result = node.sh(commands).ok();

        assertThat(result.err())
                .contains("2 slots × 350 MiB, from rule \"short\"")
                .doesNotContain("unknown");
        assertThat(result.out()).contains("job 4711 killed: memory limit of 700 MiB");
    }

    @Test
    void theExamplesOfTheCommandsPageRun() {
        startAgent("");
        jobs.run("hungry", "--memory 32M", "hold 64 0").expect(137);

        Result result = node.sh("set -e\n" + String.join("", Manual.examples("cgwarden.1", "sh")));

        assertThat(result.text()).containsPattern("on CPU [0-9]").contains("1 GiB", "job 4711 completed", "hungry");
    }

    @Test
    void theHooksForAnyOtherSchedulerGiveAKill() {
        startAgent("");

        Result result = node.sh(Manual.example("cgwarden-schedulers.7", "sh")).ok();

        assertThat(result.err()).contains("job 4711 killed: memory limit of 50 MiB");
        assertThat(result.out()).contains("nobody on ", "queue short");
    }
}
