package org.cgwarden.model.scheduling;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names of nodes, as Slurm abbreviates them: {@code gpu1,rack[1-2]n[01-04,07]}. */
public record HostList(String text) {
    private static final int MOST = 100_000;
    private static final Pattern NAME = Pattern.compile("(?:[\\w.-]++|\\[[0-9,-]++])++");
    private static final Pattern RANGE = Pattern.compile("([0-9]{1,9})(?:-([0-9]{1,9}))?");

    /** The names in the order written. Empty if the text is not a valid list, or names more than 100,000 nodes. */
    public List<String> names() {
        List<String> names = new ArrayList<>();
        int end = -1;
        for (Matcher name = NAME.matcher(text); name.find(); end = name.end()) {
            if (name.start() != end + 1
                    || (end >= 0 && text.charAt(end) != ',')
                    || name.group().length() > 4096
                    || !expand("", name.group(), names, 8)) {
                return List.of();
            }
        }
        return end == text.length() ? names : List.of();
    }

    private static boolean expand(String prefix, String rest, List<String> names, int bracketsLeft) {
        int open = rest.indexOf('[');
        if (open < 0) {
            return names.add(prefix + rest) && names.size() <= MOST;
        }
        int close = rest.indexOf(']');
        for (String part : Splitter.on(',').split(rest.substring(open + 1, close))) {
            Matcher range = RANGE.matcher(part);
            if (!range.matches() || bracketsLeft == 0 || prefix.length() + open + rest.length() - close > 255) {
                return false;
            }
            int last = Integer.parseInt(Objects.requireNonNullElse(range.group(2), range.group(1)));
            for (int number = Integer.parseInt(range.group(1)); number <= last; number++) {
                String digits = Strings.padStart(
                        Integer.toString(number), range.group(1).length(), '0');
                if (!expand(
                        prefix + rest.substring(0, open) + digits,
                        rest.substring(close + 1),
                        names,
                        bracketsLeft - 1)) {
                    return false;
                }
            }
            if (last < Integer.parseInt(range.group(1))) {
                return false;
            }
        }
        return true;
    }

    @Override
    public String toString() {
        return text;
    }
}
