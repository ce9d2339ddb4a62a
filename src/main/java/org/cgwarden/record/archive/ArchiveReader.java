package org.cgwarden.record.archive;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.io.function.IOBiConsumer;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.Query;
import org.cgwarden.record.RecordFile;
import org.cgwarden.record.RecordStore;
import org.cgwarden.record.Selection;
import org.cgwarden.record.StoredRecord;

/** Reads the archive for one query. It reads everybody's records only in a process of root's. */
public final class ArchiveReader implements RecordStore {
    /** The file server's clock may be behind. */
    private static final Duration CLOCKS_APART = Duration.ofHours(1);

    private final Path archiveDir;
    private final Query query;
    private final StallTimeout patience = new StallTimeout(ArchiveNode.PATIENCE);

    public ArchiveReader(Path archiveDir, Query query) {
        this.archiveDir = archiveDir;
        this.query = query;
    }

    /** Visits the records in no particular order. */
    @Override
    public void list(Selection wanted, Consumer<StoredRecord> visitor) {
        try {
            patience.call(() -> {
                for (Path directory : nodeDirectories()) {
                    patience.step(() -> {});
                    try {
                        list(new ArchiveNode(directory, file -> query.leftOut(file.toString())), wanted, visitor);
                    } catch (IOException e) {
                        note(e);
                    }
                }
                return true;
            });
        } catch (IOException e) {
            note(e);
        }
    }

    private void list(ArchiveNode node, Selection wanted, Consumer<StoredRecord> visitor) throws IOException {
        IOBiConsumer<RecordFile.Line, JobRecord> chosen = (line, record) -> {
            Uid owner = record.facts().uid();
            long key = record.facts().key().number();
            StoredRecord job = StoredRecord.of(record, () -> read(node, owner, line, key), line.next());
            patience.step(wanted.test(job.fields()) ? () -> visitor.accept(job) : () -> {});
        };
        Uid only = query.onlyOwner() != null || Inode.self().isRoot() ? query.onlyOwner() : Inode.self();
        JobId name = wanted.job();
        if (name != null) {
            Set<Long> seen = new HashSet<>();
            node.find(name, only, (line, record) -> {
                if (seen.add(record.facts().key().number())) {
                    chosen.accept(line, record);
                }
            });
            return;
        }
        Instant writtenSince =
                Objects.requireNonNullElse(wanted.since(), Instant.EPOCH).minus(CLOCKS_APART);
        for (Uid owner : only == null ? node.owners() : List.of(only)) {
            patience.step(() -> {});
            node.scan(owner, writtenSince, chosen);
        }
    }

    private Optional<JobRecord> read(ArchiveNode node, Uid owner, RecordFile.Line line, long key) {
        try {
            return Optional.of(patience.call(() -> node.read(owner, line))
                    .filter(record -> record.facts().key().number() == key)
                    .orElseThrow(() -> new IOException("it was pruned or changed meanwhile")));
        } catch (IOException e) {
            note(e);
            return Optional.empty();
        }
    }

    private List<Path> nodeDirectories() throws IOException {
        try (Stream<Path> nodes = Files.list(archiveDir.resolve(ArchiveNode.LAYOUT))) {
            return nodes.toList();
        } catch (NoSuchFileException e) {
            if (Files.isDirectory(archiveDir)) {
                return List.of();
            }
            throw new IOException("it does not exist", e);
        }
    }

    private void note(IOException e) {
        String prefix = e instanceof AccessDeniedException ? "no permission for " : "";
        query.failed("the archive " + archiveDir, prefix + e.getMessage());
    }
}
