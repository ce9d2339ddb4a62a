package org.cgwarden.record;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.job;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OwnerLogTest {
    @TempDir
    Path logs;

    private static JobRecord own(String id, String user) throws IOException {
        return job(id).of(user, Inode.self()).killed(Reason.MEMORY_LIMIT).record();
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> all = Files.walk(logs)) {
            return all.filter(Files::isRegularFile).toList();
        }
    }

    @Test
    void appendsEachAttempt() throws IOException {
        OwnerLog log = new OwnerLog(logs, Size.mebibytes(1));
        JobRecord record = own("1", "alice");
        log.write(record);
        log.write(record);
        assertThat(logs.resolve("jobs/alice/1.log"))
                .hasContent((record.message() + "\n  when    2026-03-01T12:01:40Z on n1\n").repeat(2));
    }

    @Test
    void oddNamesStayApartAndInside() throws IOException {
        List<String> names =
                List.of("..", ".", "../../x", "a/b", "a%2Fb", "DOM\\é", "", "x".repeat(256), "x".repeat(255));
        OwnerLog log = new OwnerLog(logs, Size.mebibytes(1));
        for (String name : names) {
            log.write(own("1", name));
        }
        assertThat(files())
                .hasSameSizeAs(names)
                .allMatch(file -> file.getParent().getParent().equals(logs.resolve("jobs")));
    }

    @Test
    void followsNothingThatWasPlanted(@TempDir Path elsewhere) throws IOException {
        OwnerLog log = new OwnerLog(logs, Size.mebibytes(1));
        log.write(own("1", "alice"));
        Path victim = Files.writeString(elsewhere.resolve("victim"), "precious");
        Files.createSymbolicLink(logs.resolve("jobs/alice/2.log"), victim);
        Files.createSymbolicLink(logs.resolve("jobs/bob"), elsewhere);
        Files.setPosixFilePermissions(
                Files.createDirectory(logs.resolve("jobs/eve")), PosixFilePermissions.fromString("rwxrwxrwx"));

        log.write(own("2", "alice"));
        assertThatThrownBy(() -> log.write(own("3", "bob"))).hasMessageContaining("only root can change");
        assertThatThrownBy(() -> log.write(own("4", "eve"))).hasMessageContaining("only root can change");
        assertThat(victim).hasContent("precious");
        assertThat(elsewhere.toFile().list()).containsExactly("victim");
        assertThat(logs.resolve("jobs/alice/2.log")).content().contains("job 2 killed");
    }

    @Test
    void oldestGoFirstAlsoAfterARestart() throws IOException {
        for (int id = 0; id < 60; id += 20) {
            OwnerLog log = new OwnerLog(logs, Size.parse("64K"));
            for (int n = id; n < id + 20; n++) {
                log.write(own("" + n, "u" + n % 3));
                Files.setLastModifiedTime(
                        logs.resolve("jobs/u" + n % 3 + "/" + n + ".log"), FileTime.fromMillis(n * 1000L));
                assertThat(files()).hasSizeLessThanOrEqualTo(16);
            }
        }
        assertThat(files())
                .hasSizeGreaterThanOrEqualTo(14)
                .allMatch(file -> file.toFile().lastModified() >= 44_000);
    }

    @Test
    void aBloatedLogPushesNoOtherOut() throws IOException {
        new OwnerLog(logs, Size.mebibytes(1)).write(own("1", "alice"));
        new OwnerLog(logs, Size.mebibytes(1)).write(own("2", "eve"));
        Files.write(logs.resolve("jobs/eve/2.log"), new byte[2 << 20]);
        new OwnerLog(logs, Size.mebibytes(1)).write(own("3", "bob"));
        assertThat(logs.resolve("jobs/alice/1.log")).exists();
    }
}
