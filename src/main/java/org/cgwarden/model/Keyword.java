package org.cgwarden.model;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** An enum whose constants users read and type in lower case with hyphens. */
public interface Keyword {
    String name();

    default String word() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    static <K extends Enum<K> & Keyword> K parse(Class<K> type, String text) {
        List<K> all = List.of(type.getEnumConstants());
        return all.stream()
                .filter(keyword -> keyword.word().equalsIgnoreCase(text.strip()))
                .findFirst()
                .orElseThrow(() -> Refusal.ofRequest(Text.quote(text) + " is not known: write one of "
                        + all.stream().map(Keyword::word).collect(Collectors.joining(", "))));
    }
}
