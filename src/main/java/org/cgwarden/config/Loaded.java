package org.cgwarden.config;

import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Settings, with all that it takes to read them again.
 *
 * @param texts the text of the file and of each that it includes: none if the built-in defaults stood in for it
 * @param doubts what the reading itself has found to warn of
 */
public record Loaded(ConfigFile file, Settings settings, Map<Path, String> texts, List<String> doubts) {
    public boolean isBuiltIn() {
        return texts.isEmpty();
    }

    /** What is valid but hardly meant, on any host: a line each, which begins with file and line. */
    public List<String> warnings() {
        LocalDate today = LocalDate.now(ZoneId.systemDefault());
        return Stream.concat(doubts.stream(), settings.policy().warnings(today).stream())
                .toList();
    }
}
