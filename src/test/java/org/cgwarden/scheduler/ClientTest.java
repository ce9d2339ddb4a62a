package org.cgwarden.scheduler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.junit.jupiter.api.Test;

class ClientTest {
    private static final Span PATIENT = Span.seconds(60);

    @Test
    void aCommandInheritsNothing() {
        Client.Reply reply = Client.run(List.of("/usr/bin/env"), Map.of("A", "b c"), PATIENT);

        assertThat(reply.output().lines()).containsExactlyInAnyOrder("A=b c", "PATH=/usr/bin:/bin");
    }

    @Test
    void aHungCommandAndItsChildAreGivenUp() {
        assertThatThrownBy(() -> Client.run(List.of("/bin/sh", "-c", "sleep 600; true"), Map.of(), Span.millis(500)))
                .isInstanceOfSatisfying(
                        Refusal.class, e -> assertThat(e.fault()).isEqualTo(Refusal.Fault.NODE))
                .hasMessageContaining("no answer within 0.5 s");
    }

    @Test
    void aChildThatIsLeftOnThePipeIsNotWaitedFor() {
        // The pause lets the reader block on the pipe before the shell exits.
        Client.Reply reply = Client.run(
                List.of("/bin/sh", "-c", "sleep 20 & sleep 0.3; echo $!; sleep 0.3"), Map.of(), Span.seconds(10));

        assertThat(ProcessHandle.of(Long.parseLong(reply.output().strip())))
                .hasValueSatisfying(child -> assertThat(child.info().command()).isPresent())
                .map(ProcessHandle::destroyForcibly)
                .contains(true);
    }

    @Test
    void aLongAnswerIsWholeOrRefused() {
        assertThat(Client.run(List.of("/usr/bin/head", "-c20000000", "/dev/zero"), Map.of(), PATIENT)
                        .output()
                        .length())
                .isEqualTo(20_000_000);
        assertThatThrownBy(() -> Client.run(List.of("/usr/bin/yes"), Map.of(), PATIENT))
                .hasMessageContaining("printed more than 32 MiB");
    }

    @Test
    void aMissingOrFailingCommandIsTheNodesFault() {
        assertThatThrownBy(() -> Client.run(List.of("/none/squeue"), Map.of(), PATIENT))
                .hasMessageContainingAll("No such file or directory", "bin-dir");
        assertThatThrownBy(() -> Client.run(List.of("/bin/sh", "-c", "echo down >&2; false"), Map.of(), PATIENT)
                        .succeeded())
                .hasMessageContaining("/bin/sh failed with \"down\"");
    }
}
