package org.cgwarden.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class CommandsPageTest {
    @Test
    void theManualNamesEveryCommandAndOption() throws IOException {
        String page = Files.readString(Path.of("man/cgwarden.1.adoc"));

        Commands.model().getSubcommands().forEach((name, command) -> {
            assertThat(page).contains("\n*" + name + "*");
            command.getCommandSpec().options().stream()
                    .filter(option -> !option.hidden())
                    .forEach(option -> assertThat(page).contains("*" + option.longestName() + "*"));
        });
    }
}
