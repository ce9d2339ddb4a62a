package org.cgwarden.policy;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One part of a match: names, in which a star stands for any text. With none, any job fits. */
public record Names(Set<String> patterns) {
    public boolean isOpen() {
        return patterns.isEmpty();
    }

    /** A job that lacks the name, such as a job with no account, fits only if there are no patterns. */
    public boolean fit(@Nullable String name) {
        return isOpen()
                || (name != null
                        && (patterns.contains(name) || patterns.stream().anyMatch(pattern -> matches(pattern, name))));
    }

    /** The patterns that have no star, sorted. */
    public List<String> exact() {
        return patterns.stream()
                .filter(pattern -> !pattern.contains("*"))
                .sorted()
                .toList();
    }

    /** Whether some name plainly fits both. Two patterns that only partly overlap, such as a* and *b, are missed. */
    boolean overlap(Names other) {
        return isOpen()
                || other.isOpen()
                || patterns.stream().anyMatch(other::fit)
                || other.patterns.stream().anyMatch(this::fit);
    }

    /** Takes one pass and never backtracks, since an owner could choose a name that makes backtracking slow. */
    public static boolean matches(String pattern, String name) {
        List<String> pieces = Splitter.on('*').splitToList(pattern);
        if (pieces.size() == 1) {
            return pattern.equals(name);
        }
        int at = name.startsWith(pieces.get(0)) ? pieces.get(0).length() : -1;
        for (String piece : pieces.subList(1, pieces.size() - 1)) {
            int found = at < 0 ? -1 : name.indexOf(piece, at);
            at = found < 0 ? -1 : found + piece.length();
        }
        return at >= 0 && name.substring(at).endsWith(Iterables.getLast(pieces));
    }
}
