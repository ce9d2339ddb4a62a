package org.cgwarden.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.cgwarden.model.job.JobId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValueParsersTest {
    @ParameterizedTest
    @CsvSource({
        "350M,367001600",
        "350 MB,367001600",
        "1.5g,1610612736",
        "2GiB,2147483648",
        "' 4 kb ',4096",
        "1Ti,1099511627776",
        "512 bytes,512",
        "0,0",
        "Unlimited,9223372036854775807",
        "350\u00a0MiB,367001600"
    })
    void readsSizes(String text, long bytes) {
        assertThat(Size.parse(text).bytes()).isEqualTo(bytes);
    }

    @ParameterizedTest
    @CsvSource({
        "350,'350K, 350M or 350G'",
        "-1G,not a size",
        "'1,5G',not a size",
        "'',not a size",
        "1e3M,not a size",
        "2000P,too large"
    })
    void refusesOtherSizes(String text, String message) {
        assertThatThrownBy(() -> Size.parse(text)).isInstanceOf(Refusal.class).hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource({"1023b,1023 B", "350M,350 MiB", "1.5G,1.5 GiB", "1500M,1500 MiB", "64G,64 GiB", "unlimited,unlimited"})
    void showsSizes(String text, String shown) {
        assertThat(Size.parse(text)).hasToString(shown);
    }

    @ParameterizedTest
    @CsvSource({
        "500ms,500",
        "90s,90000",
        "20 Minutes,1200000",
        "1h30m,5400000",
        "1 h 30 min,5400000",
        "1.5h,5400000",
        "01:30:00,5400000",
        "100:00:00,360000000",
        "2-01:00:00,176400000",
        "1w,604800000",
        "20\u00a0min,1200000"
    })
    void readsTimes(String text, long millis) {
        assertThat(Span.parse(text)).isEqualTo(Span.millis(millis));
    }

    @ParameterizedTest
    @CsvSource({
        "20,'20s, 20m or 20h'",
        "0,unlimited",
        "20:00,ambiguous",
        "1h30,not a time",
        "30m1h,not a time",
        "1:60:00,not a time",
        "-5s,not a time",
        "1 month,not a time",
        "'',not a time",
        "99999d,too long"
    })
    void refusesOtherTimes(String text, String message) {
        assertThatThrownBy(() -> Span.parse(text)).isInstanceOf(Refusal.class).hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource({"12ms,12 ms", "6.1s,6.1 s", "20m,20 min", "90m,1 h 30 min", "51h,2 d 3 h", "3599.7s,1 h"})
    void showsTimes(String text, String shown) {
        assertThat(Span.parse(text)).hasToString(shown);
    }

    @Test
    void unlimitedStaysUnlimited() {
        assertThat(Size.UNLIMITED.times(4).plus(new Size(1))).isEqualTo(Size.UNLIMITED);
        assertThat(Span.UNLIMITED.dividedBy(4).minus(Span.seconds(1))).isEqualTo(Span.UNLIMITED);
    }

    @Test
    void countsRunFromOneToTheMostPids() {
        assertThat(Count.parse(" 4194304 ")).isEqualTo(new Count(4_194_304));
        assertThat(Count.parse("UNLIMITED")).isEqualTo(Count.UNLIMITED);
        for (String bad : List.of("0", "-1", "4194305", "1.5", "1k", "")) {
            assertThatThrownBy(() -> Count.parse(bad)).isInstanceOf(Refusal.class);
        }
    }

    @Test
    void cpuListsAreWrittenAsTheKernelDoes() {
        assertThat(CpuSet.parse("8, 0 - 2,3,3\n")).hasToString("0-3,8");
        for (String bad : List.of("3-1", "0,", "-1", "a", "0 1", "16384", "0-99999")) {
            assertThatThrownBy(() -> CpuSet.parse(bad)).isInstanceOf(Refusal.class);
        }
    }

    @Test
    void anArrayTaskHasOneName() {
        assertThat(JobId.parse("1234[5]")).isEqualTo(JobId.parse("1234_5"));
        assertThat(JobId.parse("1234_5").array()).contains(new JobId("1234"));
        assertThat(JobId.parse("1234").array()).isEmpty();
    }

    @Test
    void aJobIdIsNeverAPathOrAnOption() {
        for (String bad : List.of("", "..", "a/b", "-x", "a b", "a\n", "1[x]", "x".repeat(129))) {
            assertThatThrownBy(() -> JobId.parse(bad)).isInstanceOf(Refusal.class);
        }
    }

    @Test
    void textLosesItsPowerOverTerminals() {
        assertThat(Text.printable("é\u001b[2J\n\u202e")).isEqualTo("é\\x1b[2J\\x0a\\u202e");
        assertThat(Text.quote("x".repeat(81))).isEqualTo('"' + "x".repeat(80) + "...\"");
    }
}
