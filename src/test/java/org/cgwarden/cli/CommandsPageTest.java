package org.cgwarden.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import java.util.List;
import java.util.regex.Pattern;
import org.cgwarden.harness.Manual;
import org.junit.jupiter.api.Test;

class CommandsPageTest {
    /** Also the commands that no test can run as they stand, such as those with a site's own paths. */
    @Test
    void everyCommandLineInTheManualIsAccepted() {
        Pattern line = Pattern.compile("(?m)(?:^(?: |\\$ |sudo )?|`|\\$\\()cgwarden ([a-z]+(?: [^`#|>&)\\n]*)?)");
        List<String> commands = Manual.pages().stream()
                .flatMap(page -> line.matcher(Manual.text(page)).results())
                // The launcher keeps a job's own command to itself.
                .map(found -> found.group(1).replaceFirst(" -- .*", "").strip())
                .filter(command -> Commands.names().contains(command.replaceFirst(" .*", "")))
                .toList();

        assertThat(commands)
                .hasSizeGreaterThan(25)
                .allSatisfy(command -> assertThatNoException()
                        .isThrownBy(() -> Commands.model().parseArgs(command.split(" +", -1))));
    }

    @Test
    void theManualNamesEveryCommandAndOption() {
        String page = Manual.text("cgwarden.1");

        Commands.model().getSubcommands().forEach((name, command) -> {
            assertThat(page).contains("\n*" + name + "*");
            command.getCommandSpec().options().stream()
                    .filter(option -> !option.hidden())
                    .forEach(option -> assertThat(page).contains("*" + option.longestName() + "*"));
        });
    }
}
