package org.cgwarden.record.archive;

import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.io.function.IOBiConsumer;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.jspecify.annotations.Nullable;

/**
 * One node's directory in the archive, {@code ARCHIVE/v1/NODE}. No other node writes there, because appends to one file
 * from several NFS clients overwrite each other. {@code UID.jsonl} holds one owner's records, and {@code index} is
 * root's index of all records. An owner's search reads the head of their file, and uses {@code UID.index} for the rest.
 * So the many short files need no second inode.
 *
 * @param leftOutOf is told of each file with a record that cannot be read, or that no agent can have written
 */
public record ArchiveNode(Path directory, Consumer<Path> leftOutOf) {
    static final String LAYOUT = "v1";

    private static final String RECORDS = ".jsonl";
    /** An owner gets an index only for the records that lie beyond this offset. */
    static final int HEAD = 32 * 1024;

    private static final int LONGEST_NAME = 256;
    /** A reader gives up after this long without progress, and says that records may be missing. */
    static final Span PATIENCE = Span.seconds(3);

    /**
     * Makes the node's directory, but never the archive: a missing archive means that its file system is not mounted.
     */
    static ArchiveNode prepare(Path archiveDir, String node) throws IOException {
        Path nodes = GuardedFiles.directory(archiveDir.resolve(LAYOUT), "rwxr-xr-x");
        return new ArchiveNode(
                GuardedFiles.directory(nodes.resolve(GuardedFiles.fileName(node)), "rwx--x--x"), file -> {});
    }

    /**
     * Writes the indexes before the record, so that either every reader finds the record or none does. With
     * {@code mayBeThere}, it first looks for the record, and returns false if the record is there.
     */
    boolean add(JobRecord record, boolean mayBeThere) throws IOException {
        JobFacts job = record.facts();
        byte[] bytes = RecordFile.encode(record);
        try (FileChannel records = openFor(job.uid(), records(job.uid()))) {
            if (mayBeThere && holds(job)) {
                return false;
            }
            RecordFile.Line line = new RecordFile.Line(RecordFile.mend(records), bytes.length - 1);
            try (FileChannel index = GuardedFiles.openPrivate(rootIndex())) {
                ArchiveIndex.add(index, job, line);
            }
            if (line.offset() >= HEAD) {
                try (FileChannel index = openFor(job.uid(), ownerIndex(job.uid()))) {
                    ArchiveIndex.add(index, job, line);
                }
            }
            RecordFile.writeWhole(records, bytes, line.offset());
            return true;
        }
    }

    private static FileChannel openFor(Uid owner, Path path) throws IOException {
        return GuardedFiles.openWithin(PATIENCE, path, file -> GuardedFiles.openFor(owner, file));
    }

    /** Whether the archive has that record. It opens no other owner's file, because that file may be leased. */
    private boolean holds(JobFacts job) throws IOException {
        Set<JobKey> keys = new HashSet<>();
        findIn(
                rootIndex(),
                job.id(),
                job.uid(),
                (line, record) -> keys.add(record.facts().key()));
        return keys.contains(job.key());
    }

    /** The index grows with every record, and a prune never shortens it. */
    long indexSize() throws IOException {
        try {
            return Files.size(rootIndex());
        } catch (NoSuchFileException e) {
            return 0;
        }
    }

    /** Visits the likely records of that job or array, some perhaps twice. Only root can search all owners' records. */
    void find(JobId name, @Nullable Uid owner, IOBiConsumer<RecordFile.Line, JobRecord> visitor) throws IOException {
        if (owner != null) {
            scan(owner, HEAD, RecordFile.Needle.of(RecordFile.idText(name)), visitor);
        }
        findIn(owner == null ? rootIndex() : ownerIndex(owner), name, owner, visitor);
    }

    private void findIn(Path index, JobId name, @Nullable Uid owner, IOBiConsumer<RecordFile.Line, JobRecord> visitor)
            throws IOException {
        ArchiveIndex.find(index, name, entry -> {
            if (owner == null || owner.equals(entry.owner())) {
                Optional<JobRecord> record = read(entry.owner(), entry.line());
                if (record.isPresent()) {
                    visitor.accept(entry.line(), record.get());
                }
            }
        });
    }

    Optional<JobRecord> read(Uid owner, RecordFile.Line line) throws IOException {
        try (RecordFile file = open(owner)) {
            return file.read(line).filter(record -> accepts(record, owner));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    private RecordFile open(Uid owner) throws IOException {
        return new RecordFile(GuardedFiles.openToRead(records(owner)), where -> leftOutOf.accept(records(owner)));
    }

    /** Visits all of an owner's records, unless the last was written before that time. */
    public void scan(Uid owner, Instant writtenSince, IOBiConsumer<RecordFile.Line, JobRecord> visitor)
            throws IOException {
        if (!Instant.ofEpochMilli(records(owner).toFile().lastModified()).isBefore(writtenSince)) {
            scan(owner, Long.MAX_VALUE, RecordFile.Needle.ANY, visitor);
        }
    }

    private void scan(Uid owner, long until, RecordFile.Needle needle, IOBiConsumer<RecordFile.Line, JobRecord> visitor)
            throws IOException {
        if (!Files.isRegularFile(records(owner), LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        try (RecordFile file = open(owner)) {
            boolean whole = file.scan(0, until, needle, RecordFile.AtGap.STOP, (line, record) -> {
                if (accepts(record, owner)) {
                    visitor.accept(line, record);
                }
            });
            if (!whole) {
                leftOutOf.accept(records(owner));
            }
        }
    }

    /** An owner can edit their file, but must neither pass for somebody else nor fill a table with huge cells. */
    private boolean accepts(JobRecord record, Uid owner) {
        JobFacts job = record.facts();
        JobRecord.Wording words = record.wording();
        boolean plausible = job.uid().equals(owner)
                && directory.endsWith(GuardedFiles.fileName(job.node()))
                && Stream.of(job.node(), job.user(), job.queue(), words.state(), words.reason(), words.exceeded())
                        .allMatch(cell -> String.valueOf(cell).length() <= LONGEST_NAME);
        if (!plausible) {
            leftOutOf.accept(records(owner));
        }
        return plausible;
    }

    public List<Uid> owners() throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.map(file -> String.valueOf(file.getFileName()))
                    .filter(name -> name.endsWith(RECORDS))
                    .map(name -> Longs.tryParse(name.substring(0, name.length() - RECORDS.length())))
                    .filter(Objects::nonNull)
                    .map(Uid::new)
                    .toList();
        }
    }

    public Path records(Uid owner) {
        return directory.resolve(owner + RECORDS);
    }

    Path ownerIndex(Uid owner) {
        return directory.resolve(owner + ".index");
    }

    Path rootIndex() {
        return directory.resolve("index");
    }
}
