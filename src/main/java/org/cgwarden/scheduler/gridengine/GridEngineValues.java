package org.cgwarden.scheduler.gridengine;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/** Sizes and times as Grid Engine spells them. Null stands for a limit that is not set. */
final class GridEngineValues {
    private static final String NUMBER = "(?:[0-9]{1,20}\\.?[0-9]{0,20}|\\.[0-9]{1,20})(?:[eE]\\+?[0-9]{1,2})?";
    private static final Pattern SIZE = Pattern.compile("(?:0[xX]([0-9a-fA-F]{1,15})|(" + NUMBER + "))([kmgtKMGT])?");
    private static final Pattern TIME_FIELD = Pattern.compile(NUMBER + "|");

    // More than any job can use, and still safe to multiply by slots.
    private static final double LARGEST_BYTES = 1L << 50;
    private static final double LONGEST_SECONDS = 1e9;

    private GridEngineValues() {}

    /** A suffix in lower case is a power of 1000, and one in upper case a power of 1024. */
    static @Nullable Size size(String name, @Nullable String text) {
        if (text == null || isUnset(text)) {
            return null;
        }
        Matcher size = SIZE.matcher(text);
        if (!size.matches()) {
            throw Refusal.ofRequest(name + "=" + Text.quote(text) + " is not a size: write it like 350M or 1.5G");
        }
        double bytes = size.group(1) != null ? Long.parseLong(size.group(1), 16) : Double.parseDouble(size.group(2));
        if (size.group(3) != null) {
            char suffix = size.group(3).charAt(0);
            int power = "kmgt".indexOf(Character.toLowerCase(suffix)) + 1;
            bytes *= Math.pow(Character.isLowerCase(suffix) ? 1000 : 1024, power);
        }
        return bytes > LARGEST_BYTES ? Size.UNLIMITED : new Size(Math.round(bytes));
    }

    /** Seconds, or {@code [DAYS:]HOURS:MINUTES:SECONDS}, where a field may be empty. */
    static @Nullable Span time(String name, @Nullable String text) {
        if (text == null || isUnset(text)) {
            return null;
        }
        List<String> fields = Lists.reverse(Splitter.on(':').splitToList(text));
        int[] units = {1, 60, 3600, 86_400};
        if (fields.size() > units.length || !fields.stream().allMatch(TIME_FIELD.asMatchPredicate())) {
            throw Refusal.ofRequest(name + "=" + Text.quote(text) + " is not a time: write it like 90 or 1:30:00");
        }
        double seconds = IntStream.range(0, fields.size())
                .mapToDouble(place -> units[place] * Double.parseDouble("0" + fields.get(place)))
                .sum();
        return seconds > LONGEST_SECONDS ? Span.UNLIMITED : Span.millis(Math.round(seconds * 1000));
    }

    private static boolean isUnset(String text) {
        return text.equalsIgnoreCase("INFINITY") || text.equalsIgnoreCase("UNDEFINED");
    }
}
