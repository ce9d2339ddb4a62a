package org.cgwarden.report;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Fits text to a terminal. */
public final class Lines {
    static final int WIDTH = 80;

    /** The eight heights of a chart. */
    static final String BLOCKS = "▁▂▃▄▅▆▇█";

    private static final String PLAIN_BLOCKS = "_.:-=+*#";
    private static final int MARGIN = 10;

    /** A space at which a line may end: not within an amount, after an option, or between a kill and its cause. */
    private static final Pattern BREAK =
            Pattern.compile("(?<! --?[a-z-]{1,16}| | killed:) (?!(?:[KMGTP]iB|B|ms|s|min|h|d)\\b| )");

    private Lines() {}

    /** Continues each long line under its text. A word that is longer than a line stays whole. */
    static String wrapped(String text) {
        StringBuilder result = new StringBuilder();
        for (String line : Splitter.on('\n').split(text)) {
            String rest = line;
            for (int end = endOfLine(rest); end > 0; end = endOfLine(rest)) {
                result.append(rest, 0, end).append('\n');
                rest = " ".repeat(MARGIN) + rest.substring(end + 1);
            }
            result.append(rest).append('\n');
        }
        return result.substring(0, result.length() - 1);
    }

    /** Between clauses if one ends late enough. Zero if the line fits, or has no place to end. */
    private static int endOfLine(String line) {
        if (line.length() <= WIDTH) {
            return 0;
        }
        List<Integer> places = BREAK.matcher(line)
                .results()
                .map(MatchResult::start)
                .filter(place -> place > MARGIN)
                .toList();
        List<Integer> fitting =
                Lists.reverse(places.stream().filter(place -> place <= WIDTH).toList());
        return Stream.of(
                        fitting.stream()
                                .filter(place -> place > WIDTH / 3
                                        && (",:;".indexOf(line.charAt(place - 1)) >= 0
                                                || line.startsWith(" (", place))),
                        fitting.stream(),
                        places.stream())
                .flatMap(Function.identity())
                .findFirst()
                .orElse(0);
    }

    /** The first line of a text as it was before it was wrapped. */
    public static String first(String text) {
        return text.replace("\n" + " ".repeat(MARGIN), " ").lines().findFirst().orElse("");
    }

    public static boolean needsUnicode(String text) {
        return CharMatcher.anyOf(BLOCKS + "×").matchesAnyOf(text);
    }

    /** {@code locale} is the reader's, or empty if they name none, as a scheduler's hook may not. */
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
