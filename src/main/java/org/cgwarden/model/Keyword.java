package org.cgwarden.model;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An enum whose constants users read and type in lower case with hyphens. One named UNKNOWN stands for the words of
 * later releases, in records that are only shown.
 */
public interface Keyword {
    String name();

    default String word() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** The constants that this release gives and takes. */
    static <K extends Enum<K> & Keyword> List<K> known(Class<K> type) {
        return Stream.of(type.getEnumConstants())
                .filter(keyword -> !keyword.name().equals("UNKNOWN"))
                .toList();
    }

    /** For a record's word, in an enum that has UNKNOWN. */
    static <K extends Enum<K> & Keyword> K read(Class<K> type, String word) {
        return known(type).stream()
                .filter(keyword -> keyword.word().equals(word))
                .findFirst()
                .orElseGet(() -> Enum.valueOf(type, "UNKNOWN"));
    }

    static <K extends Enum<K> & Keyword> K parse(Class<K> type, String text) {
        return known(type).stream()
                .filter(keyword -> keyword.word().equalsIgnoreCase(text.strip()))
                .findFirst()
                .orElseThrow(() -> Refusal.ofRequest(Text.quote(text) + " is not known: write one of "
                        + known(type).stream().map(Keyword::word).collect(Collectors.joining(", "))));
    }
}
