package org.cgwarden.config;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.cgwarden.model.Text;

/** Guesses which key was meant. */
final class Spelling {
    private static final int LONGEST_COMPARED = 64;

    private Spelling() {}

    /**
     * @param neighbours the known keys of the block in which the unknown key stands
     *
     * @param everywhere the path of every known key
     * @param block the path of that block
     */
    static String advice(String key, Set<String> neighbours, List<String> everywhere, String block) {
        String typed =
                key.substring(0, Math.min(key.length(), LONGEST_COMPARED)).toLowerCase(Locale.ROOT);
        if (typed.matches("partitions?") && (neighbours.contains("queue") || block.equals("rules"))) {
            return "did you mean " + (block.equals("rules") ? "match { queue = ... }" : "\"queue\"")
                    + "? A partition is a queue here";
        }
        // An abbreviation, such as mem, is many letters away from what it means.
        Comparator<String> abbreviatedFirst = Comparator.comparing(known -> !known.startsWith(typed));
        String nearest = Collections.min(
                neighbours,
                abbreviatedFirst
                        .thenComparingInt(known -> distance(typed, known))
                        .thenComparing(known -> !typed.startsWith(known.substring(0, 1))));
        if (distance(typed, nearest) <= Math.max(2, nearest.length() / 3)) {
            return "did you mean " + Text.quote(nearest) + "?";
        }
        // Do not suggest another block: there the key would be no condition, and the rule would take jobs that it was
        // not meant for.
        if (block.equals("rules.match")) {
            return "a rule cannot match on that: use " + String.join(", ", new TreeSet<>(neighbours));
        }
        List<String> homes = everywhere.stream()
                .filter(path -> path.endsWith("." + typed) || (path.equals(typed) && !nearest.startsWith(typed)))
                .toList();
        List<String> alike = homes.stream()
                .filter(path -> path.startsWith("rules.") == block.startsWith("rules"))
                .toList();
        if (!alike.isEmpty()) {
            return alike.equals(List.of(typed))
                    ? "move it out of " + block + ", to the top level"
                    : "move it, to be " + String.join(" or ", alike);
        }
        if (!homes.isEmpty() && block.startsWith("rules")) {
            return "a rule cannot set that: set " + String.join(" or ", homes)
                    + " outside the rules, for the whole node";
        }
        String advice = "the nearest known key is " + Text.quote(nearest);
        return block.isEmpty() ? advice + "; a value of your own that nothing uses goes in vars { }" : advice;
    }

    /** The fewest letters to add, drop or change. */
    private static int distance(String from, String to) {
        int[] row = IntStream.rangeClosed(0, to.length()).toArray();
        for (int i = 1; i <= from.length(); i++) {
            int diagonal = row[0];
            row[0] = i;
            for (int j = 1; j <= to.length(); j++) {
                int changed = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(changed, 1 + Math.min(row[j], row[j - 1]));
            }
        }
        return row[to.length()];
    }
}
