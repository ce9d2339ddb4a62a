package org.cgwarden.usage;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OomEvidenceTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # what the kernel shows    | kills | listened | verdict
            own                        | 0     | true     | memory-limit
            own pool                   | 1     | true     | memory-limit
            full                       | 0     | true     |
            pool full                  | 0     | true     |
            pool                       |       | true     |
            nested                     | 1     | true     |
            pool                       | 1     | true     | pool-out-of-memory
            pool full                  | 1     | true     | pool-out-of-memory
            nothing                    | 1     | true     | host-out-of-memory
            full                       | 1     | true     | probably host-out-of-memory
            full                       | 0     | false    |
            full crowded               | 1     | false    | probably memory-limit
            crowded                    | 1     | false    | probably pool-out-of-memory
            nothing                    | 1     | false    | probably host-out-of-memory
            """)
    void aVerdictClaimsNoMoreThanTheKernelShows(
            String signs, @Nullable Long kills, boolean listened, @Nullable String expected) {
        OomEvidence evidence = new OomEvidence(
                signs.contains("own"),
                signs.contains("pool"),
                kills,
                signs.contains("nested"),
                signs.contains("full"),
                signs.contains("crowded"));

        assertThat(evidence.verdict(0, listened)
                        .map(verdict -> (verdict.certain() ? "" : "probably ")
                                + verdict.reason().word()))
                .isEqualTo(Optional.ofNullable(expected));
    }

    @Test
    void aKillThatIsAccountedForEndsNothing() {
        OomEvidence evidence = new OomEvidence(false, true, 3L, false, true, true);

        assertThat(evidence.verdict(3, true)).isEmpty();
        assertThat(evidence.verdict(2, true)).contains(Verdict.of(Reason.POOL_OUT_OF_MEMORY));
    }
}
