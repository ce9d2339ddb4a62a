package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Asked;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JoinOptionsTest {
    @Test
    void aProcessWithNeitherVariableWishesNothing() {
        assertThat(JoinOptions.of(Map.of())).isEqualTo(JoinOptions.NONE);
    }

    @ParameterizedTest
    @CsvSource({"process, PROCESS", "job, JOB", "' Process ', PROCESS", "' ',"})
    void aWishIsReadAsAnOwnerMayTypeIt(String word, @Nullable OnOom wish) {
        assertThat(JoinOptions.of(Map.of(JoinOptions.ON_OOM, word))).isEqualTo(new JoinOptions(wish, null, null));
    }

    @Test
    void anUnknownWishIsWarnedOfAndFailsNothing() {
        assertThat(JoinOptions.of(Map.of(JoinOptions.ON_OOM, "never", JoinOptions.THREADS, "4")))
                .isEqualTo(new JoinOptions(null, 4, Warning.ON_OOM_IGNORED));
    }

    @ParameterizedTest
    @CsvSource({"8, 8", "' 8 ,2', 8", "many,", "'',", "99999999999,"})
    void theThreadsAreThoseOfTheOutermostLevelIfThatIsANumber(String value, @Nullable Integer threads) {
        assertThat(JoinOptions.of(Map.of(JoinOptions.THREADS, value))).isEqualTo(new JoinOptions(null, threads, null));
    }

    @ParameterizedTest
    @CsvSource({"PROCESS, JOB, PROCESS", "PROCESS,, PROCESS", "JOB,, JOB", ",,"})
    void aJobOutlivesAnOomKillIfEitherOfTwoStepsWishesTo(
            @Nullable OnOom one, @Nullable OnOom other, @Nullable OnOom both) {
        JoinOptions first = new JoinOptions(one, null, null);
        JoinOptions second = new JoinOptions(other, null, null);

        assertThat(first.and(second).onOom()).isEqualTo(both);
        assertThat(second.and(first).onOom()).isEqualTo(both);
    }

    @Test
    void anOwnerAsksForAWarningAndReruns() {
        JoinOptions asked = JoinOptions.of(Map.of(JoinOptions.WARN, " sigusr1 @ 5m", JoinOptions.RERUNS, "2"));

        assertThat(asked.wishes())
                .isEqualTo(new JoinOptions.Wishes(
                        new EarlySignal(Signal.USR1, Span.seconds(300), Span.UNLIMITED, Recipients.CATCHERS), 2));
        assertThat(JoinOptions.NONE.and(asked)).isEqualTo(asked);
        assertThat(asked.and(JoinOptions.NONE)).isEqualTo(asked);
    }

    @ParameterizedTest
    @CsvSource({
        "CGWARDEN_WARN, KILL@5m, WARN_IGNORED",
        "CGWARDEN_WARN, USR1, WARN_IGNORED",
        "CGWARDEN_WARN, USR1@300, WARN_IGNORED",
        "CGWARDEN_RERUNS, 11, RERUNS_IGNORED",
        "CGWARDEN_RERUNS, yes, RERUNS_IGNORED"
    })
    void aBadWarningOrCountIsOnlyWarnedOf(String name, String value, Warning.Kind kind) {
        JoinOptions asked = JoinOptions.of(Map.of(name, value));

        assertThat(asked.wishes()).isEqualTo(JoinOptions.Wishes.NONE);
        assertThat(asked.warnings()).extracting(Warning::kind).containsExactly(kind);
    }

    @Test
    void eachBadVariableIsWarnedOf() {
        JoinOptions asked =
                JoinOptions.of(Map.of("CGWARDEN_ON_OOM", "proces", "CGWARDEN_WARN", "5m", "CGWARDEN_RERUNS", "yes"));

        assertThat(asked.warnings())
                .containsExactly(Warning.ON_OOM_IGNORED, Warning.WARN_IGNORED, Warning.RERUNS_IGNORED);
    }

    @Test
    void aStepThatSaysNothingTakesNothingFromAnother() {
        JoinOptions said = new JoinOptions(OnOom.JOB, 4, Warning.ON_OOM_IGNORED);

        assertThat(said.and(JoinOptions.NONE)).isEqualTo(said);
        assertThat(JoinOptions.NONE.and(said)).isEqualTo(said);
    }

    @Test
    void slurmsVariablesSayHowTheJobAskedForMemoryUnlessTheyAskForTheWholeNode() {
        JoinOptions perCpu = JoinOptions.of(Map.of("SLURM_MEM_PER_CPU", "512", "SLURM_MEM_PER_NODE", "0"));

        assertThat(perCpu.memory()).containsExactly(new Asked.Memory(Size.mebibytes(512), Asked.Per.CPU));
        assertThat(perCpu.and(JoinOptions.NONE).memory()).isEqualTo(perCpu.memory());
        assertThat(JoinOptions.NONE.and(perCpu).memory()).isEqualTo(perCpu.memory());
    }
}
