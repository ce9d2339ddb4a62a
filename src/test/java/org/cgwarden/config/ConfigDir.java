package org.cgwarden.config;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A directory of configuration files that a test writes. */
public record ConfigDir(Path path) {
    public ConfigFile file() {
        return new ConfigFile(path.resolve("cgwarden.conf"), true);
    }

    public ConfigDir with(String name, String text) {
        try {
            Files.createDirectories(path.resolve(name).getParent());
            Files.writeString(path.resolve(name), text);
            return this;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Settings load(String text) {
        return SettingsLoader.load(with("cgwarden.conf", text).file()).settings();
    }

    public List<String> warnings(String text) {
        return SettingsLoader.load(with("cgwarden.conf", text).file()).warnings();
    }

    /** With file names as seen from this directory. */
    public List<String> errors(String text) {
        return SettingsLoader.read(with("cgwarden.conf", text).file()).errors().stream()
                .map(line -> line.replace(path + "/", ""))
                .toList();
    }
}
