package org.cgwarden.record;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.cgwarden.report.SampleJob.job;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Inode;
import org.cgwarden.model.Size;
import org.cgwarden.record.archive.ArchiveWriter;
import org.cgwarden.record.database.DatabaseWriter;
import org.cgwarden.record.history.History;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What waits for a store is counted while that cannot be reached. */
class BacklogTest {
    @TempDir
    Path state;

    private History history;

    @BeforeEach
    void prepare() throws IOException {
        history = new History(state, Size.mebibytes(1));
        append();
        append();
    }

    private void append() throws IOException {
        history.append(job("1").of("me", Inode.self()).record());
    }

    private static void awaitCount(LongSupplier waiting, long count) {
        await().atMost(Duration.ofMinutes(1)).until(() -> waiting.getAsLong() == count);
    }

    @Test
    void forTheArchive() throws IOException {
        Path archive = state.resolve("archive");
        try (ArchiveWriter writer = new ArchiveWriter(archive, state, "n1", history)) {
            writer.start();
            awaitCount(writer::waiting, 2);
            append();
            writer.recordAdded();
            assertThat(writer.waiting()).isEqualTo(3);

            Files.createDirectory(archive);
            awaitCount(writer::waiting, 0);
        }
    }

    @Test
    void aStreamOfRecordsMakesThePauseGrowUntilItEnds() {
        assertThat(LongStream.iterate(1000, pause -> DatabaseWriter.nextPause(pause, 1))
                        .limit(7))
                .containsExactly(1000L, 2000L, 4000L, 8000L, 16_000L, 20_000L, 20_000L);
        assertThat(DatabaseWriter.nextPause(20_000, 0)).isEqualTo(1000);
    }

    @Test
    void forTheDatabase() throws IOException {
        // With no password to read, nothing is ever connected to.
        Settings.Database unusable = new Settings.Database("jdbc:postgresql:none", "node", state.resolve("missing"));
        try (DatabaseWriter writer = new DatabaseWriter(unusable, state, history, List::of)) {
            writer.start();
            awaitCount(writer::waiting, 2);
            append();
            writer.recordAdded();
            assertThat(writer.waiting()).isEqualTo(3);
        }
    }
}
