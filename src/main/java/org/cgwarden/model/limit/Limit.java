package org.cgwarden.model.limit;

import org.cgwarden.model.Amount;
import org.jspecify.annotations.Nullable;

/**
 * One limit in force.
 *
 * @param capped whether the admin's {@code maximum} set the value, so that asking for more cannot help
 * @param perSlot the amount for each slot, if the limit was stated that way
 */
public record Limit<T extends Amount<T>>(
        T value, Source source, boolean capped, @Nullable T perSlot) {
    public Limit {
        perSlot = value.isUnlimited() ? null : perSlot;
    }

    public Limit(T value, Source source, boolean capped) {
        this(value, source, capped, null);
    }

    public boolean isSet() {
        return !value.isUnlimited();
    }
}
