package org.cgwarden.model;

import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** Arithmetic on figures that are null when they are unknown. */
public final class Nullables {
    private Nullables() {}

    /** Combines two figures. The result is unknown if either figure is. */
    public static <T> @Nullable T both(@Nullable T one, @Nullable T other, BinaryOperator<T> combine) {
        return one == null || other == null ? null : combine.apply(one, other);
    }
}
