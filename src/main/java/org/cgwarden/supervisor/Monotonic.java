package org.cgwarden.supervisor;

import org.cgwarden.model.Span;

/** The clock that never jumps. On Linux every process reads the same one, so it spans agents within a boot. */
final class Monotonic {
    private Monotonic() {}

    static Span now() {
        return new Span(System.nanoTime());
    }

    static Span since(Span earlier) {
        return now().minus(earlier);
    }
}
