package org.cgwarden.policy;

import java.util.Map;
import java.util.Objects;
import org.cgwarden.model.limit.LimitValues;

/** One {@code defaults} or {@code maximum} block. Every value that it states has a place. */
public record Stated(LimitValues values, Map<LimitKey, ConfigLocation> places) {
    public static final Stated NOTHING = new Stated(LimitValues.NONE, Map.of());

    public Stated {
        places = Map.copyOf(places);
    }

    ConfigLocation placeOf(LimitKey key) {
        return Objects.requireNonNull(places.get(key), key.word());
    }
}
