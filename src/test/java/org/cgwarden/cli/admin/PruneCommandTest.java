package org.cgwarden.cli.admin;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.protocol.Caller;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class PruneCommandTest {
    @ParameterizedTest
    @CsvSource({
        "--before 12m, 0, is not a day",
        "--before 2026-02-30, 0, is not a day",
        "--before 9999-01-01, 0, in the future",
        "--before 30d, 1001, only root",
        "--before 30d, 0, nothing to prune",
        "--before 30d --archive, 0, no archive is configured",
        "--before 30d --database, 0, no database is configured",
        "--before 30d --archive --database, 0, give one of them"
    })
    void refuses(String options, long uid, String why) {
        PruneCommand command = new PruneCommand(Settings::builtIn);
        new CommandLine(command).parseArgs(options.split(" ", -1));
        Caller caller = mock(Caller.class);
        when(caller.uid()).thenReturn(new Uid(uid));

        assertThatThrownBy(() -> command.run(caller))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(why);
    }
}
