package org.cgwarden.config;

import java.nio.file.Path;
import org.cgwarden.model.host.UserMode;
import org.jspecify.annotations.Nullable;

/**
 * Where the configuration is.
 *
 * @param named whether {@code CGWARDEN_CONFIG} gave the path, so that the file must exist
 */
public record ConfigFile(Path path, boolean named) {
    public static final ConfigFile DEFAULT = new ConfigFile(Path.of("/etc/cgwarden/cgwarden.conf"), false);

    public ConfigFile {
        path = path.toAbsolutePath();
    }

    /** The file that the value of {@code CGWARDEN_CONFIG} names, or the usual one. */
    public static ConfigFile of(@Nullable String variable) {
        return variable == null || variable.isEmpty()
                ? UserMode.current()
                        .map(user -> new ConfigFile(user.config(), false))
                        .orElse(DEFAULT)
                : new ConfigFile(Path.of(variable), true);
    }
}
