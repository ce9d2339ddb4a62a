package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.report.layout.Lines;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KillLineTest {
    @ParameterizedTest
    @ValueSource(strings = {"0.4 s", "10.3 s", "2 h 14 min"})
    void aKillAndItsLimitStayOnOneLineForThoseWhoGrep(String age) {
        String kill = "cgwarden: job run-6412ed72e3 killed: memory limit of 350 MiB";

        assertThat(Lines.wrapped(kill + " reached after " + age)).startsWith(kill);
    }
}
