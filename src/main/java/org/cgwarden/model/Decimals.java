package org.cgwarden.model;

import java.math.BigDecimal;
import java.math.RoundingMode;
import org.jspecify.annotations.Nullable;

/** Numbers as text, the same in every locale. */
public final class Decimals {
    private Decimals() {}

    /** Rounded to at most that many places, with no trailing zeros. */
    public static String rounded(double value, int places) {
        return rounded(BigDecimal.valueOf(value), places);
    }

    /** For programs: bytes, a count, or seconds to at most that many places. Null if the amount is unlimited. */
    public static @Nullable String inBaseUnits(Amount<?> amount, int places) {
        return amount.isUnlimited()
                ? null
                : rounded(BigDecimal.valueOf(amount.units(), amount instanceof Span ? 9 : 0), places);
    }

    private static String rounded(BigDecimal value, int places) {
        return value.setScale(places, RoundingMode.HALF_UP).stripTrailingZeros().toPlainString();
    }
}
