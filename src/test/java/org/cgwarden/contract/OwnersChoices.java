package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Test;

/** What an owner may choose, and what stays out of a good job's way. */
interface OwnersChoices extends OnNode {
    String WRAPPER = Jobs.bash("hold 64 0; echo \"child $?\"");

    @Test
    default void aWrapperOutlivesItsChildIfItsOwnerSaysSo() {
        assertThat(jobs().run("wrapped", "--memory 32M --on-oom process", WRAPPER)
                        .text())
                .isEqualTo("child 137");

        jobs().start("submitted", "--memory 32M --user ada");
        Result result = node().as("ada", "CGWARDEN_ON_OOM=Process cgwarden exec --job submitted -- " + WRAPPER);
        assertThat(result.text()).isEqualTo("child 137");
        assertThat(jobs().end("submitted").expectEnded("completed").number("oom_kills"))
                .isEqualTo(1);
    }

    @Test
    default void aRuleThatStatesOnOomOutranksTheOwner() {
        withConfiguration("rules += { name = strict, on-oom = job }", () -> {
            Result result = jobs().run("strict", "--memory 32M --on-oom process", Jobs.bash("hold 64 0; sleep 3600"));

            assertThat(result.expect(137).err())
                    .contains("on-oom stays job, from rule \"strict\"", "memory limit of 32 MiB");
        });
    }

    @Test
    default void aGoodJobsSummaryCanBeSwitchedOff() {
        withConfiguration("summary = if-killed", () -> {
            jobs().start("good", "");
            jobs().exec("good", "true").ok();
            assertThat(node().sh("cgwarden summary --job good && cgwarden end --brief --job good")
                            .text())
                    .isEmpty();

            jobs().start("bad", "--memory 32M");
            jobs().exec("bad", "hold 64 0").expect(137);
            assertThat(node().sh("cgwarden end --brief --job bad").text()).contains("job bad killed");
        });
    }

    @Test
    default void moreThreadsThanCpusAreLeftAsTheyAreAndRemarkedOn() {
        assertThat(node().sh("OMP_NUM_THREADS=64 cgwarden run --job wide --slots 1 -- printenv OMP_NUM_THREADS")
                        .text())
                .isEqualTo("64");
        assertThat(node().sh("cgwarden report wide").text()).contains("OMP_NUM_THREADS is 64, but the job has 1 CPU");
    }

    @Test
    default void aProcessIsNamedByItsIdInTheCallersNamespace() {
        jobs().start("inner", "--user ada");

        String script = Node.asUser("ada", "cgwarden attach --job inner --pid $$ && cat /proc/self/cgroup");
        assertThat(node().sh("unshare --pid --fork --mount-proc " + Jobs.bash(script))
                        .text())
                .contains("/job.inner.");
    }
}
