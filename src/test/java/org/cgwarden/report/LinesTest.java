package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.report.layout.Lines;
import org.junit.jupiter.api.Test;

class LinesTest {
    @Test
    void aLineEndsBetweenClausesAndGoesOnUnderItsText() {
        String clause = "its memory limit was changed from outside";

        assertThat(Lines.wrapped("  note    " + clause + ", " + clause + " to 350 MiB; " + "x".repeat(90) + " end"))
                .isEqualTo("  note    " + clause + ",\n          " + clause + " to 350 MiB;\n          "
                        + "x".repeat(90) + "\n          end");
    }

    @Test
    void aLineOfMegabytesIsWrappedWhole() {
        String line = "its memory limit was changed from outside, from 1 MiB to 2 MiB; ".repeat(30_000) + "end";
        String wrapped = Lines.wrapped(line);

        assertThat(wrapped.lines().allMatch(part -> part.length() <= Lines.WIDTH))
                .isTrue();
        assertThat(Lines.first(wrapped).equals(line)).isTrue();
    }
}
