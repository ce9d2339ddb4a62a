package org.cgwarden.linux.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Predicate;
import org.cgwarden.model.host.Pid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcessTableTest {
    @Test
    void findsAnOpenFileAmongTheFirstDescriptors(@TempDir Path folder) throws IOException {
        Path file = folder.toRealPath().resolve("data");
        Predicate<String> wanted = file.toString()::equals;

        try (OutputStream open = Files.newOutputStream(file)) {
            open.write(new byte[7]);

            assertThat(ProcessTable.openFiles(ThisProcess.pid(), Long.MAX_VALUE, wanted))
                    .hasEntrySatisfying(
                            file.toString(), link -> assertThat(link).hasSize(7));
            assertThat(ProcessTable.openFiles(ThisProcess.pid(), 1, wanted)).isEmpty();
        }
        assertThat(ProcessTable.openFiles(ThisProcess.pid(), Long.MAX_VALUE, wanted))
                .isEmpty();
    }

    @Test
    void aProcessThatIsGoneHasNoOpenFiles() throws Exception {
        Process ended = new ProcessBuilder("true").start();
        ended.waitFor();

        assertThat(ProcessTable.openFiles(new Pid((int) ended.pid()), Long.MAX_VALUE, any -> true))
                .isEmpty();
    }
}
