package org.cgwarden.model;

import org.jspecify.annotations.Nullable;

/** A quantity that can be limited. */
public interface Amount<T extends Amount<T>> extends Comparable<T> {
    /** The amount in bytes, nanoseconds or items. {@link Long#MAX_VALUE} stands for no limit. */
    long units();

    default boolean isUnlimited() {
        return units() == Long.MAX_VALUE;
    }

    @Override
    default int compareTo(T other) {
        return Long.compare(units(), other.units());
    }

    default boolean exceeds(T other) {
        return compareTo(other) > 0;
    }

    /** The larger of two amounts, where null is unknown. The result is null only if both are. */
    static <T extends Amount<T>> @Nullable T larger(@Nullable T one, @Nullable T other) {
        return one == null || (other != null && other.exceeds(one)) ? other : one;
    }
}
