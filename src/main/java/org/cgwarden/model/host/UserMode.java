package org.cgwarden.model.host;

import java.nio.file.Path;
import java.util.Optional;

/**
 * The folders of an ordinary user who has an agent of their own. The launcher alone decides on that, and says so in
 * system properties, which no environment can set.
 */
public record UserMode(Path runtimeDir, Path config, Path stateDir) {
    private static final Optional<UserMode> CURRENT = Optional.of(System.getProperty("cgwarden.user.runtime", ""))
            .filter(runtime -> !runtime.isEmpty())
            .map(runtime -> new UserMode(Path.of(runtime), atHome("config"), atHome("state")));

    /** Empty where the agent is root's. */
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
