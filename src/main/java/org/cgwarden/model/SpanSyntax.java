package org.cgwarden.model;

import com.google.common.base.CharMatcher;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses a length of time. It refuses forms such as {@code 20:00}, which mean different things to different schedulers.
 */
final class SpanSyntax {
    private static final Pattern CLOCK = Pattern.compile("(?:([0-9]{1,9})-)?([0-9]{1,9}):([0-5]?[0-9]):([0-5]?[0-9])");
    private static final Pattern TWO_FIELDS = Pattern.compile("([0-9]{1,9}):([0-9]{1,2})");
    private static final Pattern BARE = Pattern.compile("[0-9]{1,20}(\\.[0-9]{1,20})?");
    private static final Pattern TERM = Pattern.compile("\\G([0-9]{1,20}(?:\\.[0-9]{1,20})?)\\s*([a-z]+)\\s*");
    private static final BigDecimal LONGEST_SECONDS = BigDecimal.valueOf(36_500L * 86_400);

    private SpanSyntax() {}

    static Span parse(String text) {
        String plain = CharMatcher.whitespace().trimAndCollapseFrom(text, ' ').toLowerCase(Locale.ROOT);
        if (plain.equals("unlimited")) {
            return Span.UNLIMITED;
        }
        if (plain.equals("0")) {
            throw Refusal.ofRequest("time \"0\" is ambiguous: write unlimited, or a time such as 90s");
        }
        if (BARE.matcher(plain).matches()) {
            throw Refusal.ofRequest("time " + Text.quote(text) + " has no unit: write " + plain + "s, " + plain
                    + "m or " + plain + "h");
        }
        Matcher two = TWO_FIELDS.matcher(plain);
        if (two.matches()) {
            long first = Long.parseLong(two.group(1));
            String clock = String.format(Locale.ROOT, "%02d:%02d:%s", first / 60, first % 60, two.group(2));
            throw Refusal.ofRequest("time " + Text.quote(text) + " is ambiguous: write " + first + "m" + two.group(2)
                    + "s (" + clock + " as HH:MM:SS) or " + first + "h" + two.group(2) + "m");
        }
        Matcher clock = CLOCK.matcher(plain);
        BigDecimal seconds = clock.matches() ? clockSeconds(clock) : sumOfTerms(plain, text);
        if (seconds.compareTo(LONGEST_SECONDS) > 0) {
            throw Refusal.ofRequest("time " + Text.quote(text) + " is too long: write up to 36500d, or unlimited");
        }
        return new Span(
                seconds.movePointRight(9).setScale(0, RoundingMode.CEILING).longValue());
    }

    private static BigDecimal clockSeconds(Matcher clock) {
        long days = clock.group(1) == null ? 0 : Long.parseLong(clock.group(1));
        long hours = days * 24 + Long.parseLong(clock.group(2));
        return BigDecimal.valueOf((hours * 60 + Long.parseLong(clock.group(3))) * 60 + Long.parseLong(clock.group(4)));
    }

    private static BigDecimal sumOfTerms(String plain, String text) {
        BigDecimal millis = BigDecimal.ZERO;
        long previousUnit = Long.MAX_VALUE;
        int end = 0;
        for (Matcher term = TERM.matcher(plain); term.find(); end = term.end()) {
            long unit = unitMillis(term.group(2));
            if (unit == 0 || unit >= previousUnit) {
                break;
            }
            previousUnit = unit;
            millis = millis.add(new BigDecimal(term.group(1)).multiply(BigDecimal.valueOf(unit)));
        }
        if (end == 0 || end != plain.length()) {
            throw Refusal.ofRequest(
                    Text.quote(text) + " is not a time: write it like 90s, 20m, 1h30m, HH:MM:SS or unlimited");
        }
        return millis.movePointLeft(3);
    }

    private static long unitMillis(String unit) {
        return switch (unit) {
            case "ms", "millis", "millisecond", "milliseconds" -> 1;
            case "s", "sec", "secs", "second", "seconds" -> 1000;
            case "m", "min", "mins", "minute", "minutes" -> 60_000;
            case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
            case "d", "day", "days" -> 86_400_000;
            case "w", "week", "weeks" -> 604_800_000;
            default -> 0;
        };
    }
}
