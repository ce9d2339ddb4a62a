package org.cgwarden.model;

import com.google.common.math.LongMath;
import com.google.errorprone.annotations.Immutable;
import org.jspecify.annotations.Nullable;

/** A length of CPU time or wall time, or no limit on it. */
@Immutable
public record Span(long nanos) implements Amount<Span> {
    public static final Span ZERO = new Span(0);
    public static final Span UNLIMITED = new Span(Long.MAX_VALUE);

    private static final long SECOND = 1_000_000_000L;

    public Span {
        if (nanos < 0) {
            throw new IllegalArgumentException("negative time " + nanos);
        }
    }

    /**
     * Reads the monotonic clock. On Linux all processes share that clock, so a restarted agent can use the times that
     * an earlier agent saved in the same boot.
     */
    public static Span sinceBoot() {
        return new Span(System.nanoTime());
    }

    /** The later of two times. Null stands for an event that has not happened. */
    public static @Nullable Span later(@Nullable Span one, @Nullable Span other) {
        return Amount.larger(one, other);
    }

    public static Span millis(long count) {
        return new Span(1_000_000).times(count);
    }

    public static Span seconds(long count) {
        return new Span(SECOND).times(count);
    }

    /** Reads {@code 500ms}, {@code 20 minutes}, {@code 1h30m}, {@code [D-]HH:MM:SS} or {@code unlimited}. */
    public static Span parse(String text) {
        return SpanSyntax.parse(text);
    }

    public double toSeconds() {
        return (double) nanos / SECOND;
    }

    @Override
    public long units() {
        return nanos;
    }

    public Span times(long factor) {
        return new Span(LongMath.saturatedMultiply(nanos, factor));
    }

    public Span dividedBy(long divisor) {
        return isUnlimited() ? this : new Span(nanos / divisor);
    }

    public Span plus(Span other) {
        return new Span(LongMath.saturatedAdd(nanos, other.nanos));
    }

    /** Never below zero. */
    public Span minus(Span other) {
        return isUnlimited() ? this : new Span(Math.max(0, nanos - other.nanos));
    }

    /** For people: "12 ms", "6.1 s", "20 min", "1 h 30 min", "2 d 3 h". */
    @Override
    public String toString() {
        if (isUnlimited()) {
            return "unlimited";
        }
        if (nanos > 0 && nanos < SECOND / 10) {
            return Decimals.rounded(nanos / 1e6, nanos < SECOND / 100 ? 1 : 0) + " ms";
        }
        if (nanos < 120 * SECOND) {
            return Decimals.rounded(toSeconds(), nanos < 10 * SECOND && nanos % (SECOND / 100) == 0 ? 2 : 1) + " s";
        }
        long seconds = Math.round(toSeconds());
        if (seconds < 3600) {
            return twoUnits(seconds / 60, "min", seconds % 60, "s");
        }
        if (seconds < 48 * 3600) {
            return twoUnits(seconds / 3600, "h", seconds % 3600 / 60, "min");
        }
        return twoUnits(seconds / 86_400, "d", seconds % 86_400 / 3600, "h");
    }

    private static String twoUnits(long large, String largeUnit, long small, String smallUnit) {
        return large + " " + largeUnit + (small == 0 ? "" : " " + small + " " + smallUnit);
    }
}
