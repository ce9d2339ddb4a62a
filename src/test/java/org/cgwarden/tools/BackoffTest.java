package org.cgwarden.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.cgwarden.model.Span;
import org.junit.jupiter.api.Test;

class BackoffTest {
    @Test
    void pausesDoubleUpToTheLongest() {
        Backoff backoff = new Backoff(Span.seconds(1), Span.seconds(5));

        assertThat(Stream.iterate(Span.ZERO, backoff::after).limit(6).map(Span::toSeconds))
                .containsExactly(0.0, 1.0, 2.0, 4.0, 5.0, 5.0);
    }
}
