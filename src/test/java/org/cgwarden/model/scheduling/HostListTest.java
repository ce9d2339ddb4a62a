package org.cgwarden.model.scheduling;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostListTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"n1; n1", "n[08-10,3],gpu; n08 n09 n10 n3 gpu", "r[1-2]n[1,5].x; r1n1.x r1n5.x r2n1.x r2n5.x"})
    void namesComeInTheOrderWritten(String text, String names) {
        assertThat(String.join(" ", new HostList(text).names())).isEqualTo(names);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "(null)", "n[1", "n[2-1]", "a,,b", "a b", "n[1-999999999]", "a[1-999]b[1-999]"})
    void anythingElseNamesNobody(String text) {
        assertThat(new HostList(text).names()).isEmpty();
    }
}
