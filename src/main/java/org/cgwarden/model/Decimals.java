package org.cgwarden.model;

import java.math.BigDecimal;
import java.math.RoundingMode;

/** Numbers for people, the same in every locale. */
public final class Decimals {
    private Decimals() {}

    /** Rounded to at most that many places, with no trailing zeros. */
    public static String rounded(double value, int places) {
        return BigDecimal.valueOf(value)
                .setScale(places, RoundingMode.HALF_UP)
                .stripTrailingZeros()
                .toPlainString();
    }
}
