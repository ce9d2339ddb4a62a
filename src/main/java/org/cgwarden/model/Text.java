package org.cgwarden.model;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Keeps text from users harmless in logs and terminals. */
public final class Text {
    private static final int LONGEST_QUOTE = 80;
    private static final Pattern CHARACTER = Pattern.compile("\\X");

    private Text() {}

    /** One line, with every control or formatting character spelt out. */
    public static String printable(String text) {
        StringBuilder result = new StringBuilder(text.length());
        text.codePoints().forEach(point -> {
            if (isPrintable(point)) {
                result.appendCodePoint(point);
            } else {
                result.append(String.format(point < 0x100 ? "\\x%02x" : "\\u%04x", point));
            }
        });
        return result.toString();
    }

    /** The text in quotes for a message, cut short if it is long. */
    public static String quote(String text) {
        return '"' + printable(text.length() > LONGEST_QUOTE ? cut(text, LONGEST_QUOTE, "") + "..." : text) + '"';
    }

    /**
     * Shortens a text to {@code most} chars, including the {@code ending} that marks the cut. The cut falls between
     * characters as a reader sees them, so never inside an emoji or before an accent.
     */
    public static String cut(String text, int most, String ending) {
        if (text.length() <= most) {
            return text;
        }
        // The text may be huge, so search only far enough to see whether a character crosses the limit.
        Matcher character = CHARACTER.matcher(text).region(0, Math.min(text.length(), most + 2));
        int end = 0;
        while (character.find() && character.end() + ending.length() <= most) {
            end = character.end();
        }
        return text.substring(0, end) + ending;
    }

    /** "1 slot", "2 slots". */
    public static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : noun.endsWith("s") ? "es" : "s");
    }

    /** Returns the name unchanged, or refuses it if it is blank, too long or not safe to print. */
    public static String checkedName(String what, String name, int longest) {
        if (name.isBlank() || name.length() > longest || !name.codePoints().allMatch(Text::isPrintable)) {
            throw Refusal.ofRequest("bad " + what + " " + quote(name) + ": use 1 to " + longest
                    + " characters, none of them a control character");
        }
        return name;
    }

    private static boolean isPrintable(int point) {
        return switch (Character.getType(point)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.SURROGATE,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR -> false;
            default -> true;
        };
    }
}
