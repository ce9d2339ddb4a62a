package org.cgwarden.model;

/** A quantity that can be limited. */
public interface Amount<T extends Amount<T>> extends Comparable<T> {
    boolean isUnlimited();

    default boolean exceeds(T other) {
        return compareTo(other) > 0;
    }
}
