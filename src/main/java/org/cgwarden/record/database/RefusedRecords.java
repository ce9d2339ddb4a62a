package org.cgwarden.record.database;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.cgwarden.record.json.RecordJson;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps each record that the database has refused for its content in a file of its own, until the database takes it.
 */
final class RefusedRecords {
    private static final Logger LOG = LoggerFactory.getLogger(RefusedRecords.class);

    /**
     * This many files take about 25 MiB. After that, all later records wait in the history, which has its own bound.
     */
    private static final int MOST = 10_000;

    private final Path directory;
    private volatile int count;

    RefusedRecords(Path stateDir) {
        directory = stateDir.resolve("database.refused");
    }

    /** The number of files at the last listing or change. Never blocks. */
    int count() {
        return count;
    }

    @CanIgnoreReturnValue
    List<Path> list() throws IOException {
        try (Stream<Path> found = Files.exists(directory) ? Files.list(directory) : Stream.empty()) {
            List<Path> files = found.toList();
            count = files.size();
            return files;
        }
    }

    /** A file that holds no record stays where it is, for the admin. */
    static List<JobRecord> read(List<Path> files) {
        List<JobRecord> records = new ArrayList<>();
        for (Path file : files) {
            try {
                if (Inode.of(file).isGuardedFile()) {
                    records.add(RecordJson.fromAnyRelease(Files.readString(file)));
                }
            } catch (IOException e) {
                LOG.warn("cannot read {} ({}): mend or remove it", file, FileFaults.cause(e));
            }
        }
        return records;
    }

    /** Returns the file, once it is on the disk. */
    Path keep(JobRecord record) throws IOException {
        GuardedFiles.directory(directory, "rwx------");
        Path file = fileOf(record);
        if (count >= MOST && !Files.exists(file)) {
            throw new IOException(directory + " is full: mend what the database refuses, and restart the agent");
        }
        try (FileChannel channel = GuardedFiles.openPrivate(file)) {
            RecordFile.writeWhole(channel, RecordFile.encode(record), 0);
            channel.force(true);
        } finally {
            list();
        }
        return file;
    }

    void remove(JobRecord record) throws IOException {
        Files.deleteIfExists(fileOf(record));
    }

    private Path fileOf(JobRecord record) {
        return directory.resolve(record.facts().key().hex() + ".json");
    }
}
