package org.cgwarden.model;

import org.jspecify.annotations.Nullable;

/** A quantity that can be limited. */
public interface Amount<T extends Amount<T>> extends Comparable<T> {
    boolean isUnlimited();

    default boolean exceeds(T other) {
        return compareTo(other) > 0;
    }

    /** Null only if both are unknown. */
    static <T extends Amount<T>> @Nullable T larger(@Nullable T one, @Nullable T other) {
        return one == null || (other != null && other.exceeds(one)) ? other : one;
    }
}
