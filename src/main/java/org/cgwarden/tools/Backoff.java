package org.cgwarden.tools;

import com.google.common.collect.Comparators;
import java.util.random.RandomGenerator;
import org.cgwarden.model.Span;

/** Pauses between attempts that double from {@code first} up to {@code longest}. */
public record Backoff(Span first, Span longest) {
    /** The pause that follows {@code previous}, which is zero at the first failure. Never less than {@code first}. */
    public Span after(Span previous) {
        return Comparators.max(first, Comparators.min(previous.times(2), longest));
    }

    /** From 75% to 125% of the pause, so that nodes which failed together do not all try again together. */
    public static Span jittered(Span pause, RandomGenerator random) {
        return pause.dividedBy(100).times(75 + random.nextInt(50));
    }
}
