package org.cgwarden.model.host;

import java.nio.file.Path;
import java.util.Optional;

/**
 * The folders of an ordinary user who runs an agent of their own. The launcher decides whether user mode is on, and
 * passes the folders in system properties, so that no environment variable can turn it on.
 */
public record UserMode(Path runtimeDir, Path config, Path stateDir) {
    private static final Optional<UserMode> CURRENT = Optional.of(System.getProperty("cgwarden.user.runtime", ""))
            .filter(runtime -> !runtime.isEmpty())
            .map(runtime -> new UserMode(Path.of(runtime), atHome("config"), atHome("state")));

    /** Empty if the agent runs as root. */
    public static Optional<UserMode> current() {
        return CURRENT;
    }

    public static boolean isOn() {
        return CURRENT.isPresent();
    }

    public Path socket() {
        return runtimeDir.resolve("cgwarden/agent.sock");
    }

    public Path logDir() {
        return stateDir.resolve("log");
    }

    private static Path atHome(String name) {
        return Path.of(System.getProperty("user.home")).resolve(System.getProperty("cgwarden.user." + name));
    }
}
