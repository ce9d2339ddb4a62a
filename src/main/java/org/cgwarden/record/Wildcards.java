package org.cgwarden.record;

import java.util.Arrays;

/** Patterns in which {@code *} stands for any text and {@code ?} for one character. A pattern always matches itself. */
public final class Wildcards {
    private Wildcards() {}

    public static boolean areIn(String pattern) {
        return pattern.contains("*") || pattern.contains("?");
    }

    /** Uses no regular expression, because a pattern with many stars could keep one busy for years. */
    static boolean match(String pattern, String text) {
        if (!areIn(pattern)) {
            return pattern.equals(text);
        }
        int[] wanted = pattern.codePoints().toArray();
        int[] found = text.codePoints().toArray();
        int next = 0;
        int lastStar = -1;
        int afterStar = 0;
        int at = 0;
        while (at < found.length) {
            if (next < wanted.length && wanted[next] == '*') {
                lastStar = next++;
                afterStar = at;
            } else if (next < wanted.length && (wanted[next] == '?' || wanted[next] == found[at])) {
                next++;
                at++;
            } else if (lastStar >= 0) {
                // Let the last star take one more character, and try again from there.
                next = lastStar + 1;
                at = ++afterStar;
            } else {
                return false;
            }
        }
        return Arrays.stream(wanted, next, wanted.length).allMatch(rest -> rest == '*');
    }

    /** The same pattern for SQL's LIKE. */
    public static String forLike(String pattern) {
        return pattern.replaceAll("[%_\\\\]", "\\\\$0").replace('*', '%').replace('?', '_');
    }
}
