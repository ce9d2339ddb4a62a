package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.function.Function;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.usage.OomEvidence;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OomLedgerTest {
    private static final Span LOOKED = Span.seconds(1000);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # what the kernel shows | kills | listened | seconds since the last look | cause
            own                     | 1     | true     | 0   | memory-limit
            own                     | 1     | true     | 600 | probably memory-limit
            own pool                | 1     | true     | 0   | probably memory-limit
            own                     | 0     | true     | 0   |
            full                    | 0     | true     | 0   |
            pool full               | 0     | true     | 0   |
            pool                    |       | true     | 0   |
            nested                  | 1     | true     | 0   |
            nested                  | 1     | true     | 600 |
            pool                    | 1     | true     | 0   | pool-out-of-memory
            pool full               | 1     | true     | 0   | probably pool-out-of-memory
            pool                    | 1     | false    | 0   | probably pool-out-of-memory
            pool host               | 1     | true     | 0   | probably pool-out-of-memory
            pool                    | 1     | true     | 600 | probably pool-out-of-memory
            nothing                 | 1     | true     | 0   | host-out-of-memory
            full                    | 1     | true     | 0   | probably host-out-of-memory
            full                    | 0     | false    | 0   |
            full crowded            | 1     | false    | 0   | probably memory-limit
            full crowded            | 1     | false    | 600 | probably memory-limit
            crowded                 | 1     | false    | 0   | probably pool-out-of-memory
            nothing                 | 1     | false    | 0   | probably host-out-of-memory
            """)
    void aCauseClaimsNoMoreThanTheKernelShowsHoweverLateItIsRead(
            String signs, @Nullable Long kills, boolean listened, int late, @Nullable String expected) {
        Function<String, @Nullable Span> heard = sign -> signs.contains(sign) ? LOOKED : null;
        OomEvidence evidence = new OomEvidence(
                        heard.apply("own"),
                        heard.apply("pool"),
                        heard.apply("nested"),
                        kills,
                        signs.contains("full"),
                        signs.contains("crowded"))
                .withHostAt(heard.apply("host"));

        Verdict cause = new OomLedger(0, 0, LOOKED)
                .causeOfNewKill(evidence, listened ? Span.ZERO : LOOKED, LOOKED.plus(Span.seconds(late)));

        assertThat(
                        cause == null
                                ? null
                                : (cause.certain() ? "" : "probably ")
                                        + cause.reason().word())
                .isEqualTo(expected);
    }

    @Test
    void aKillThatIsAccountedForIsNotNew() {
        OomEvidence evidence = new OomEvidence(null, LOOKED, null, 3L, false, true);

        assertThat(new OomLedger(3, 3, LOOKED).causeOfNewKill(evidence, Span.ZERO, LOOKED))
                .isNull();
        assertThat(new OomLedger(2, 2, LOOKED).causeOfNewKill(evidence, Span.ZERO, LOOKED))
                .isEqualTo(Verdict.of(Reason.POOL_OUT_OF_MEMORY));
    }

    @Test
    void aShortageThatALaterLookFoundHarmlessExplainsNoFurtherKill() {
        Span later = LOOKED.plus(Span.seconds(10));

        assertThat(new OomLedger(0, 0, later)
                        .causeOfNewKill(new OomEvidence(null, LOOKED, null, 1L, false, true), Span.ZERO, later))
                .isEqualTo(Verdict.of(Reason.HOST_OUT_OF_MEMORY));
    }

    @Test
    void whereBothLimitsWereReachedTheFirstKillIsTheStepsAndOnlyASecondTheJobs() {
        Scene scene = new Scene();
        scene.oom = new OomEvidence(scene.now, null, scene.now, 1L, true, false);
        OomLedger before = new OomLedger(0, 0, scene.now);
        assertThat(before.causeOfNewKill(scene.oom, Span.ZERO, scene.now)).isNull();

        OomLedger after = before.after(scene.oom, null, scene.snapshot());
        OomEvidence second = new OomEvidence(scene.now, null, scene.now, 2L, true, false);
        assertThat(after.causeOfNewKill(second, Span.ZERO, scene.now)).isEqualTo(Verdict.of(Reason.MEMORY_LIMIT));
    }

    @Test
    void aFurtherKillIsTheStepsTooIfItsLimitWasReachedAnewOrTheJobsNever() {
        Span later = LOOKED.plus(Span.seconds(1));
        OomLedger afterOne = new OomLedger(1, 1, LOOKED, LOOKED, null, Span.ZERO);

        assertThat(afterOne.causeOfNewKill(new OomEvidence(later, null, later, 2L, true, false), Span.ZERO, later))
                .isNull();
        assertThat(afterOne.causeOfNewKill(new OomEvidence(null, null, LOOKED, 2L, true, false), Span.ZERO, later))
                .isNull();
    }

    @Test
    void aLookThatFindsNoKillDoesNotUseUpAStepsShortage() {
        Scene scene = new Scene();
        OomEvidence shortage = new OomEvidence(scene.now, null, scene.now, 0L, true, false);
        OomEvidence kill = new OomEvidence(scene.now, null, scene.now, 1L, true, false);

        OomLedger after = new OomLedger(0, 0, scene.now).after(shortage, null, scene.snapshot());

        assertThat(after.causeOfNewKill(kill, Span.ZERO, scene.now)).isNull();
    }

    @Test
    void aShortageThatAnAgentFindsAsItBeginsToListenEndsNothingIfTheKernelCountsKills() {
        OomLedger ledger = new OomLedger(0, 0, LOOKED);
        OomEvidence counted = new OomEvidence(LOOKED, null, null, 0L, true, false);

        assertThat(ledger.hasJustRunOut(counted, Span.ZERO)).isTrue();
        assertThat(ledger.hasJustRunOut(counted, LOOKED)).isFalse();
        assertThat(ledger.hasJustRunOut(new OomEvidence(LOOKED, null, null, null, true, false), LOOKED))
                .isTrue();
    }

    @Test
    void aKillForTheJobsOwnLimitIsSeenSoonerThanOneForAPool() {
        Span shortage = Span.seconds(100);
        OomLedger ledger = new OomLedger(0, 0, shortage.plus(Span.millis(8)));

        assertThat(ledger.nextLook(new OomEvidence(shortage, null, null, 0L, true, false), Span.ZERO))
                .isEqualTo(shortage.plus(Span.millis(12)));
        assertThat(ledger.nextLook(new OomEvidence(null, shortage, null, 0L, false, true), Span.ZERO))
                .isEqualTo(shortage.plus(Span.millis(26)));
    }
}
