package org.cgwarden.model;

import com.google.common.primitives.Longs;

/** A limit on a number of things, such as processes and threads. */
public record Count(long value) implements Amount<Count> {
    public static final Count UNLIMITED = new Count(Long.MAX_VALUE);

    /** The most process ids that Linux can hand out. */
    private static final long LARGEST = 4_194_304;

    public static Count parse(String text) {
        if (text.strip().equalsIgnoreCase("unlimited")) {
            return UNLIMITED;
        }
        Long value = Longs.tryParse(text.strip());
        if (value == null || value < 1 || value > LARGEST) {
            throw Refusal.ofRequest(
                    Text.quote(text) + " is not a count: write a whole number from 1 to " + LARGEST + ", or unlimited");
        }
        return new Count(value);
    }

    @Override
    public long units() {
        return value;
    }

    @Override
    public String toString() {
        return isUnlimited() ? "unlimited" : Long.toString(value);
    }
}
