package org.cgwarden.record.archive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.cgwarden.report.SampleJob.job;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.cgwarden.model.Inode;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Size;
import org.cgwarden.model.Uid;
import org.cgwarden.record.Bookmark;
import org.cgwarden.record.history.History;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArchivePruneTest {
    @TempDir
    Path state;

    @TempDir
    Path archive;

    private final List<JobRecord> added = new ArrayList<>();
    private final List<String> faults = new ArrayList<>();
    private History history;
    private Uid self;

    @BeforeEach
    void prepare() throws IOException {
        history = new History(state, Size.mebibytes(100));
        self = Inode.self();
    }

    private ArchiveWriter writer() {
        return new ArchiveWriter(archive, state, "n1", history);
    }

    /** Task N ends N seconds after the first. */
    private void add(int count) throws IOException {
        for (int n = 0; n < count; n++) {
            JobRecord task = job("7_" + added.size())
                    .of("me", self)
                    .startedLater(added.size())
                    .record();
            added.add(task);
            history.append(task);
        }
    }

    private long prune(int tasks, boolean dryRun) {
        return ArchivePruner.prune(
                archive, SampleJob.START.plusSeconds(100L + tasks), dryRun, (share, records) -> {}, faults::add);
    }

    private Path file(String name) {
        return archive.resolve("v1/n1").resolve(name);
    }

    /** By a scan, by root's index and by the owner's. */
    private void assertHoldsAllFrom(int task) {
        List<JobRecord> scanned = new ArrayList<>();
        try (ArchiveReader reader = new ArchiveReader(archive, self)) {
            reader.scan(Instant.EPOCH, (record, bookmark) -> scanned.add(record));
        }
        assertThat(scanned).isEqualTo(added.subList(task, added.size()));
        for (Uid owner : Arrays.asList(null, self)) {
            List<JobRecord> found = new ArrayList<>();
            try (ArchiveReader reader = new ArchiveReader(archive, owner)) {
                reader.find(new JobId("7"), (record, bookmark) -> found.add(record));
            }
            assertThat(found).isEqualTo(scanned);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 30, 55, 60})
    void whatIsLeftIsFoundOnceAndNothingComesBack(int tasks) throws IOException {
        add(60);
        writer().catchUp();
        assertThat(prune(tasks, true)).isEqualTo(tasks);
        assertHoldsAllFrom(0);

        assertThat(prune(tasks, false)).isEqualTo(tasks);
        assertHoldsAllFrom(tasks);
        add(30);
        writer().catchUp();
        assertHoldsAllFrom(tasks);

        Files.delete(state.resolve("archive.cursor"));
        writer().catchUp();
        assertHoldsAllFrom(tasks);
        assertThat(prune(tasks, false)).isZero();
        assertThat(faults).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"v1", "v1/n1"})
    void aPartOfAnArchiveIsNotTakenForOneThatIsUnmounted(String part) throws IOException {
        assertThatThrownBy(() -> ArchivePruner.nodesOf(archive)).hasMessageEndingWith("is it mounted?");
        Files.createDirectories(archive.resolve("v1/n1"));

        assertThatThrownBy(() -> ArchivePruner.nodesOf(archive.resolve(part)))
                .hasMessageEndingWith("is a part of an archive: name " + archive);
    }

    @Test
    void aWritingAgentLosesNothing() throws IOException {
        add(40);
        writer().catchUp();
        try (ArchiveWriter writer = writer()) {
            writer.start();
            for (int tasks = 1; tasks <= 20; tasks++) {
                add(1);
                writer.recordAdded();
                assertThat(prune(tasks, false)).isOne();
            }
            await().atMost(Duration.ofMinutes(1)).until(() -> writer.waiting() == 0);
        }
        assertHoldsAllFrom(20);
    }

    @Test
    void aLaterReleasesLineStays() throws IOException {
        add(2);
        writer().catchUp();
        Path records = file(self + ".jsonl");
        String later = RecordJson.toJson(added.get(0)).replace("\"format\":1", "\"format\":2") + "\n";
        Files.writeString(records, later, StandardOpenOption.APPEND);

        assertThat(prune(2, false)).isEqualTo(2);
        assertThat(records).hasContent(later);
    }

    @Test
    void anAgentThatTakesNoLockIsLeftAloneUntilItIsGone() throws IOException {
        add(2);
        writer().catchUp();
        Files.delete(file("lock"));
        assertThat(prune(1, false)).isZero();
        assertThat(faults).singleElement().asString().contains("earlier release");

        Files.setLastModifiedTime(file("index"), FileTime.from(Instant.now().minus(Duration.ofDays(8))));
        assertThat(prune(1, false)).isOne();
        assertHoldsAllFrom(1);
    }

    @Test
    void aReaderLearnsThatItsRecordHasMoved() throws IOException {
        add(3);
        writer().catchUp();
        try (ArchiveReader reader = new ArchiveReader(archive, self)) {
            List<Bookmark> marks = new ArrayList<>();
            reader.scan(Instant.EPOCH, (record, bookmark) -> marks.add(bookmark));
            assertThat(prune(1, false)).isOne();

            assertThat(marks.get(1).read()).isEmpty();
            assertThat(reader.problem().orElseThrow()).contains("pruned");
        }
    }
}
