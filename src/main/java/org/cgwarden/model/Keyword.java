package org.cgwarden.model;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An enum whose constants users read and type in lower case with hyphens. A constant named UNKNOWN stands for any word
 * that a later release has written in a record.
 */
public interface Keyword {
    String name();

    default String word() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** Every constant but UNKNOWN. */
    static <K extends Enum<K> & Keyword> List<K> known(Class<K> type) {
        return Stream.of(type.getEnumConstants())
                .filter(keyword -> !keyword.name().equals("UNKNOWN"))
                .toList();
    }

    /** Reads a word from a stored record. A word that this release does not know gives UNKNOWN. */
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
