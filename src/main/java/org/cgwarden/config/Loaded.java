package org.cgwarden.config;

import java.nio.file.Path;
import java.util.Map;

/**
 * Settings, with all that it takes to read them again.
 *
 * @param texts the text of the file and of each that it includes: none if the built-in defaults stood in for it
 */
public record Loaded(ConfigFile file, Settings settings, Map<Path, String> texts) {
    public boolean isBuiltIn() {
        return texts.isEmpty();
    }
}
