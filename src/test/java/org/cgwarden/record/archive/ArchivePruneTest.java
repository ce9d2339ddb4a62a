package org.cgwarden.record.archive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.cgwarden.report.SampleJob.job;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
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
        new ArchiveReader(archive, new Query(self)).list(Selection.of(null), job -> scanned.add(job.decoded()));
        assertThat(scanned).isEqualTo(added.subList(task, added.size()));
        for (Uid owner : Arrays.asList(null, self)) {
            List<JobRecord> found = new ArrayList<>();
            new ArchiveReader(archive, new Query(owner)).find(new JobId("7"), job -> found.add(job.decoded()));
            assertThat(found).isEqualTo(scanned);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 30, 55, 60})
    void whatIsLeftIsFoundOnceAndNothingComesBack(int tasks) throws IOException {
        add(60);
        writer().send();
        assertThat(prune(tasks, true)).isEqualTo(tasks);
        assertHoldsAllFrom(0);

        assertThat(prune(tasks, false)).isEqualTo(tasks);
        assertHoldsAllFrom(tasks);
        add(30);
        writer().send();
        assertHoldsAllFrom(tasks);

        Files.delete(state.resolve("archive.cursor"));
        writer().send();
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
        writer().send();
        try (ArchiveWriter writer = writer()) {
            writer.start();
            for (int tasks = 1; tasks <= 20; tasks++) {
                add(1);
                assertThat(prune(tasks, false)).isOne();
            }
            await().atMost(Duration.ofMinutes(1)).until(() -> writer.waiting() == 0);
        }
        assertHoldsAllFrom(20);
    }

    @Test
    void aLaterReleasesLineStays() throws IOException {
        add(2);
        writer().send();
        Path records = file(self + ".jsonl");
        String later = RecordJson.toJson(added.get(0)).replace("\"format\":1", "\"format\":2") + "\n";
        Files.writeString(records, later, StandardOpenOption.APPEND);

        assertThat(prune(2, false)).isEqualTo(2);
        assertThat(records).hasContent(later);
    }

    @Test
    void aReaderLearnsThatItsRecordHasMoved() throws IOException {
        add(3);
        writer().send();
        Query query = new Query(self);
        List<StoredRecord> found = new ArrayList<>();
        new ArchiveReader(archive, query).list(Selection.of(null), found::add);

        assertThat(prune(1, false)).isOne();

        assertThat(found.get(1).bookmark().read()).isEmpty();
        assertThat(query.failure().orElseThrow()).contains("pruned");
    }
}
