package org.cgwarden.record;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.cgwarden.report.SampleJob.job;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.commons.io.file.PathUtils;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Inode;
import org.cgwarden.record.archive.ArchiveWriter;
import org.cgwarden.record.database.DatabaseWriter;
import org.cgwarden.record.history.History;
import org.cgwarden.report.SampleJob;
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
            assertThat(writer.waiting()).isEqualTo(3);

            Files.createDirectory(archive);
            awaitCount(writer::waiting, 0);
        }
    }

    @Test
    void oneOwnersRecordsAreKeptWhileTheOthersGoOnAndTheirLossIsCounted() throws IOException {
        assumeTrue(Inode.self().isRoot(), "only root can write for several owners");
        Path small = Files.createDirectory(state.resolve("small"));
        Path blocked = Files.createDirectories(state.resolve("archive/v1/n1/" + SampleJob.BOB + ".jsonl"));
        history = new History(small, Size.parse("32K"));
        try (ArchiveWriter writer = new ArchiveWriter(state.resolve("archive"), small, "n1", history)) {
            writer.start();
            history.maintainOn(Runnable::run);
            for (int round = 1; round <= 40; round++) {
                history.append(job("2").of("bob", SampleJob.BOB).record());
                for (int other = 0; other < 9; other++) {
                    append();
                }
                awaitCount(() -> writer.waiting() + writer.lost(), round);
                assertThat(writer.lost() == 0 || round > 20)
                        .as("within the bound")
                        .isTrue();
            }
            assertThat(writer.lost()).isPositive();
            assertThat(PathUtils.sizeOfDirectory(small)).isLessThan(17L * 32 * 1024);

            Files.delete(blocked);
            awaitCount(writer::waiting, 0);
            assertThat(Files.readAllLines(blocked)).hasSize(40 - (int) writer.lost());
            await().until(() -> !Files.exists(small.resolve("history.jsonl.4")));
        }
    }

    @Test
    void aStreamOfRecordsMakesThePauseGrowUntilItEnds() {
        assertThat(Stream.iterate(Span.seconds(1), pause -> DatabaseWriter.nextPause(pause, 1))
                        .limit(7)
                        .map(Span::toSeconds))
                .containsExactly(1.0, 2.0, 4.0, 8.0, 16.0, 20.0, 20.0);
        assertThat(DatabaseWriter.nextPause(Span.seconds(20), 0)).isEqualTo(Span.seconds(1));
    }

    @Test
    void forTheDatabase() throws IOException {
        // With no password to read, nothing is ever connected to.
        Settings.Database unusable = new Settings.Database("jdbc:postgresql:none", "node", state.resolve("missing"));
        try (DatabaseWriter writer = new DatabaseWriter(unusable, state, history, List::of)) {
            writer.start();
            awaitCount(writer::waiting, 2);
            append();
            assertThat(writer.waiting()).isEqualTo(3);
        }
    }
}
