package org.cgwarden.report.layout;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Fits text to a terminal. */
public final class Lines {
    public static final int WIDTH = 80;

    /** The eight heights of a chart. */
    public static final String BLOCKS = "▁▂▃▄▅▆▇█";

    private static final String PLAIN_BLOCKS = "_.:-=+*#";
    private static final int MARGIN = 10;

    /** A space at which a line may end: not within an amount, after an option, or between a kill and its cause. */
    private static final Pattern BREAK =
            Pattern.compile(" (?<! --?[a-z-]{1,16} |  | killed: )(?!(?:[KMGTP]iB|B|ms|s|min|h|d)\\b| )");

    private Lines() {}

    /**
     * Breaks each long line, and indents the rest under the line's text. A word that is longer than a line stays whole.
     */
    public static String wrapped(String text) {
        return Splitter.on('\n').splitToStream(text).map(Lines::wrappedLine).collect(Collectors.joining("\n"));
    }

    private static String wrappedLine(String line) {
        StringBuilder result = new StringBuilder();
        // Where the current row begins in the line, and where its first column would be, given the margin.
        int start = 0;
        int origin = 0;
        while (line.length() - origin > WIDTH) {
            int end = endOfRow(line, origin);
            if (end < 0) {
                break;
            }
            result.append(line, start, end).append('\n').append(" ".repeat(MARGIN));
            start = end + 1;
            origin = start - MARGIN;
        }
        return result.append(line, start, line.length()).toString();
    }

    /**
     * Ends the row between two clauses if that leaves the row a third full. Negative if the row has no place to end.
     */
    private static int endOfRow(String line, int origin) {
        Matcher breaks =
                BREAK.matcher(line).region(origin + MARGIN + 1, line.length()).useTransparentBounds(true);
        int lastPlace = -1;
        int lastClause = -1;
        // A row runs past the width only if it has no place to end within the width.
        while (breaks.find() && (lastPlace < 0 || breaks.start() - origin <= WIDTH)) {
            lastPlace = breaks.start();
            if (lastPlace - origin > WIDTH / 3
                    && (",:;".indexOf(line.charAt(lastPlace - 1)) >= 0 || line.startsWith(" (", lastPlace))) {
                lastClause = lastPlace;
            }
        }
        return lastClause < 0 ? lastPlace : lastClause;
    }

    /** The first line of a text as it was before it was wrapped. */
    public static String first(String text) {
        return text.replace("\n" + " ".repeat(MARGIN), " ").lines().findFirst().orElse("");
    }

    public static boolean needsUnicode(String text) {
        return CharMatcher.anyOf(BLOCKS + "×").matchesAnyOf(text);
    }

    /**
     * Draws in ASCII unless the locale is UTF-8. {@code locale} is empty if the reader names none, as in some hooks.
     */
    public static String forLocale(String locale, String text) {
        if (locale.toLowerCase(Locale.ROOT).replace("-", "").contains("utf8")) {
            return text;
        }
        String plain = locale.isEmpty() ? text : text.replace('×', 'x');
        for (int height = 0; height < BLOCKS.length(); height++) {
            plain = plain.replace(BLOCKS.charAt(height), PLAIN_BLOCKS.charAt(height));
        }
        return plain;
    }
}
