package org.cgwarden.limit;

import java.util.Map;
import java.util.Objects;
import org.cgwarden.model.LimitValues;

/** One {@code defaults} or {@code maximum} block. Every value that it states has a place. */
public record Stated(LimitValues values, Map<LimitKey, Place> places) {
    public static final Stated NOTHING = new Stated(LimitValues.NONE, Map.of());

    public Stated {
        places = Map.copyOf(places);
    }

    Place placeOf(LimitKey key) {
        return Objects.requireNonNull(places.get(key), key.word());
    }
}
