package org.cgwarden.record.archive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.cgwarden.report.SampleJob.job;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.apache.commons.io.file.PathUtils;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.record.Query;
import org.cgwarden.record.Selection;
import org.cgwarden.record.StoredRecord;
import org.cgwarden.record.history.History;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArchiveTest {
    @TempDir
    Path state;

    @TempDir
    Path shared;

    private final List<JobRecord> added = new ArrayList<>();
    private Path archive;
    private History history;
    private Uid self;

    @BeforeEach
    void prepare() throws IOException {
        archive = Files.createDirectory(shared.resolve("archive"));
        history = new History(state, Size.parse("600K"));
        self = Inode.self();
    }

    private ArchiveWriter writer() {
        return new ArchiveWriter(archive, state, "n1", history);
    }

    private void add(int count) throws IOException {
        for (int n = 0; n < count; n++) {
            int task = added.size();
            added.add(job("7_" + task)
                    .of("me", self)
                    .from(Scheduler.SLURM, "" + (1000 + task))
                    .record());
            history.append(added.get(task));
        }
    }

    private List<JobRecord> find(Uid owner, String name) {
        List<JobRecord> found = new ArrayList<>();
        Query query = new Query(owner);
        new ArchiveReader(archive, query)
                .find(new JobId(name), job -> found.add(job.record().orElseThrow()));
        assertThat(query.failure()).isEmpty();
        return found;
    }

    private List<JobRecord> scan() {
        List<StoredRecord> found = new ArrayList<>();
        new ArchiveReader(archive, new Query(null)).list(Selection.of(null), found::add);
        return found.stream().map(job -> job.bookmark().read().orElseThrow()).toList();
    }

    private void assertEachOnce() {
        assertThat(scan()).isEqualTo(added);
        assertThat(find(null, "7")).isEqualTo(added);
        assertThat(find(self, "7")).isEqualTo(added);
    }

    private void cut(String name, int bytes) throws IOException {
        try (FileChannel file = FileChannel.open(archive.resolve("v1/n1/" + name), StandardOpenOption.WRITE)) {
            file.truncate(file.size() - bytes);
        }
    }

    @Test
    void findsByIdArrayAndSchedulersId() throws IOException {
        add(150);
        writer().send();
        assertEachOnce();
        for (Uid owner : Arrays.asList(null, self)) {
            assertThat(find(owner, "7_149")).containsExactly(added.get(149));
            assertThat(find(owner, "1003")).containsExactly(added.get(3));
            assertThat(find(owner, "8")).isEmpty();
        }
        assertThat(find(new Uid(self.value() + 1), "7")).isEmpty();
    }

    @Test
    void aLostStaleOrCorruptCursorDoublesNothing() throws IOException {
        Path cursor = state.resolve("archive.cursor");
        add(30);
        writer().send();
        String stale = Files.readString(cursor);
        for (String text : List.of(stale, "", "rubbish", stale)) {
            add(5);
            writer().send();
            Files.writeString(cursor, text);
        }
        add(5);
        writer().send();
        assertEachOnce();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 900})
    void aCrashInTheMiddleOfARecordLosesNothing(int missing) throws IOException {
        add(30);
        writer().send();
        String before = Files.readString(state.resolve("archive.cursor"));
        add(1);
        writer().send();
        Files.writeString(state.resolve("archive.cursor"), before);
        cut(self + ".jsonl", missing);
        Files.writeString(archive.resolve("v1/n1/index"), "torn", StandardOpenOption.APPEND);
        add(2);
        writer().send();
        assertEachOnce();
    }

    @Test
    void aCursorOfTheFirstReleaseIsUnderstood() throws IOException {
        add(3);
        writer().send();
        long index = Files.size(archive.resolve("v1/n1/index"));
        Files.writeString(
                state.resolve("archive.cursor"),
                "format 1 key " + added.get(2).facts().key() + " index " + index + "\n");
        // Only a writer that did not understand it would put these back.
        Files.delete(archive.resolve("v1/n1/" + self + ".jsonl"));
        add(1);
        writer().send();
        assertThat(scan()).containsExactly(added.get(3));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5})
    void ownersWaitApartAndStaleCursorsDoubleNothing(int seed) throws IOException {
        assumeTrue(self.isRoot(), "only root can write for several owners");
        Random random = new Random(seed);
        Path cursor = state.resolve("archive.cursor");
        List<String> cursors = new ArrayList<>(List.of(""));
        for (int turn = 0; turn < 40; turn++) {
            for (int count = random.nextInt(4); count > 0; count--) {
                added.add(job("7_" + added.size())
                        .of("u", new Uid(1 + random.nextInt(3)))
                        .record());
                history.append(added.get(added.size() - 1));
            }
            Uid blocked = new Uid(turn == 0 || turn == 39 ? 9 : 1 + (turn / 3 + seed) % 4);
            Path file = archive.resolve("v1/n1/" + blocked + ".jsonl");
            boolean moved = file.toFile().renameTo(shared.resolve("away").toFile());
            file.toFile().mkdir();
            writer().send();
            Files.deleteIfExists(file);
            if (moved) {
                Files.move(shared.resolve("away"), file);
            }
            assertThat(scan())
                    .doesNotHaveDuplicates()
                    .containsAll(added.stream()
                            .filter(record -> !record.facts().uid().equals(blocked))
                            .toList());
            cursors.add(Files.readString(cursor));
            if (random.nextInt(3) == 0) {
                Files.writeString(cursor, cursors.get(random.nextInt(cursors.size())));
            }
        }
    }

    @Test
    void aHistoryThatHasLostItsLastRecordDoublesNothing() throws IOException {
        add(3);
        Path file = state.resolve("history.jsonl");
        byte[] beforePowerCut = Files.readAllBytes(file);
        add(1);
        writer().send();
        Files.write(file, beforePowerCut);
        add(1);

        writer().send();

        assertEachOnce();
    }

    @Test
    void aNewArchiveGetsAllThatTheHistoryHolds() throws IOException {
        add(3);
        writer().send();
        PathUtils.cleanDirectory(archive);
        add(1);
        writer().send();
        assertEachOnce();
    }

    @Test
    void aMissingArchiveIsNotMadeAndCatchesUpByItself() throws IOException {
        Files.delete(archive);
        add(3);
        assertThatThrownBy(writer()::send).isInstanceOf(NoSuchFileException.class);
        try (ArchiveWriter writer = writer()) {
            writer.start();
            Files.createDirectory(archive);
            await().atMost(Duration.ofMinutes(1)).until(() -> scan().size() == 3);
            add(1);
            await().atMost(Duration.ofMinutes(1)).until(() -> scan().size() == 4);
        }
        assertEachOnce();
    }

    @Test
    void anOwnerCannotMisleadOrStallReaders() throws IOException {
        add(1);
        writer().send();
        Path own = archive.resolve("v1/n1/" + self + ".jsonl");
        for (SampleJob forged : List.of(
                job("7_7").of("other", new Uid(self.value() + 1)),
                job("7_8").of("me", self).on("n2"),
                job("7_9").of("me".repeat(500), self))) {
            Files.writeString(own, RecordJson.toJson(forged.record()) + "\n", StandardOpenOption.APPEND);
        }
        try (FileChannel file = FileChannel.open(own, StandardOpenOption.WRITE)) {
            file.write(ByteBuffer.allocate(1), 1L << 38);
        }
        assertEachOnce();
    }

    @Test
    void hungWorkIsLeftBehindAndCanNoLongerAct() throws Exception {
        CountDownLatch mounted = new CountDownLatch(1);
        CompletableFuture<String> late = new CompletableFuture<>();
        StallTimeout patience = new StallTimeout(Span.millis(50));
        assertThatThrownBy(() -> patience.call(() -> {
                    Uninterruptibles.awaitUninterruptibly(mounted);
                    try {
                        patience.step(() -> late.complete("acted"));
                    } finally {
                        late.complete("refused");
                    }
                    return Optional.empty();
                }))
                .hasMessage("it does not answer");
        mounted.countDown();
        assertThat(late.get()).isEqualTo("refused");
    }
}
