package org.cgwarden.cli;

import jakarta.inject.Inject;
import java.util.List;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.SettingsLoader;
import picocli.CommandLine.Command;

@Command(name = "check", description = "Validate the configuration.")
final class CheckCommand implements Action {
    private final ConfigFile file;

    @Inject
    CheckCommand(ConfigFile file) {
        this.file = file;
    }

    @Override
    public int run(Caller caller) {
        List<String> errors = SettingsLoader.errors(file);
        errors.forEach(caller.err()::println);
        return errors.isEmpty() ? Status.OK : Status.REFUSED;
    }
}
