package org.cgwarden.record.archive;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.apache.commons.io.function.IOBiConsumer;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.model.Inode;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Text;
import org.cgwarden.model.Uid;
import org.cgwarden.record.Bookmark;
import org.cgwarden.record.RecordFile;
import org.jspecify.annotations.Nullable;

/** One question's look into the archive. It never hangs and never throws: {@link #problem} says what went wrong. */
public final class ArchiveReader implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    private final Path archiveDir;
    private final @Nullable Uid onlyOwner;
    private final StallTimeout patience = new StallTimeout(PATIENCE);

    private volatile @Nullable String problem;

    /** With no owner it reads everybody's records, if this process is root's. */
    public ArchiveReader(Path archiveDir, @Nullable Uid onlyOwner) {
        this.archiveDir = archiveDir;
        this.onlyOwner = onlyOwner;
    }

    /** Visits the records of a job or of an array's tasks, from every node, and perhaps a few others. */
    public void find(JobId name, BiConsumer<JobRecord, Bookmark> visitor) {
        forEachNode(node -> {
            Uid owner = owner();
            if (owner == null) {
                node.find(name, marking(node, visitor));
            } else {
                node.find(name, owner, marking(node, visitor));
            }
        });
    }

    /** Visits at least the records that were archived from that time on, in no order. */
    public void scan(Instant since, BiConsumer<JobRecord, Bookmark> visitor) {
        forEachNode(node -> {
            Uid only = owner();
            for (Uid owner : only == null ? node.owners() : List.of(only)) {
                patience.step(() -> {});
                node.scan(owner, since, marking(node, visitor));
            }
        });
    }

    /** Why the answers may lack records. */
    public Optional<String> problem() {
        return Optional.ofNullable(problem);
    }

    private @Nullable Uid owner() throws IOException {
        return onlyOwner != null || Inode.self().isRoot() ? onlyOwner : Inode.self();
    }

    private IOBiConsumer<RecordFile.Line, JobRecord> marking(
            ArchiveNode node, BiConsumer<JobRecord, Bookmark> visitor) {
        return (line, record) -> {
            Uid owner = record.facts().uid();
            int key = record.facts().key().hashCode();
            patience.step(() -> visitor.accept(record, () -> read(node, owner, line, key)));
        };
    }

    private Optional<JobRecord> read(ArchiveNode node, Uid owner, RecordFile.Line line, int key) {
        try {
            return Optional.of(patience.call(() -> node.read(owner, line))
                    .filter(record -> record.facts().key().hashCode() == key)
                    .orElseThrow(() -> new IOException("it was pruned or changed meanwhile")));
        } catch (IOException e) {
            note(e);
            return Optional.empty();
        }
    }

    private void forEachNode(IOConsumer<ArchiveNode> action) {
        try {
            patience.call(() -> {
                for (Path directory : nodeDirectories()) {
                    patience.step(() -> {});
                    try {
                        action.accept(new ArchiveNode(directory));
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
        String cause = e instanceof AccessDeniedException ? "no permission for " + e.getMessage() : e.getMessage();
        problem = Text.printable("cannot read the archive " + archiveDir + " (" + cause + ")");
    }

    @Override
    public void close() {
        patience.close();
    }
}
