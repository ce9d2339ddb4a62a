package org.cgwarden.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import com.google.common.base.Splitter;
import com.google.inject.Injector;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.cgwarden.cli.common.Action;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.mockito.ArgumentMatchers;

/** What a user is told whose command line cannot be parsed. */
class HintsTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "report 4_[1-2] | name the whole array, 4, or one task, such as 4_1",
                "report 4_[12,3] | name the whole array, 4, or one task, such as 4_12",
                "status 4[1-9%2] | name the whole array, 4, or one task, such as 4_1",
                "status 4[1] 14 | status takes one id at a time",
                "status 7 14 | status takes one id at a time",
                "kill 7 14 | kill takes one id at a time",
                "history 7 | name a job with --job ID"
            })
    void theHintCanBeFollowed(String line, String hint) {
        List<String> words = Splitter.on(' ').splitToList(line);
        Injector injector = mock(Injector.class);
        when(injector.getInstance(ArgumentMatchers.<Class<Action>>any()))
                .thenReturn(Commands.model().getSubcommands().get(words.get(0)).getCommand());
        StringWriter err = new StringWriter();
        Caller caller = mock(Caller.class);
        when(caller.err()).thenReturn(new PrintWriter(err));

        assertThat(new Dispatcher(injector).runInAgent(words, caller)).isEqualTo(Status.REFUSED);
        assertThat(err.toString()).endsWith(hint + "\n");
    }

    @Test
    void theHelpPointsOwnersToTheirPage() {
        assertThat(Commands.model().getUsageMessage()).contains("cgwarden-jobs(7)");
    }
}
