package org.cgwarden.record.archive;

import com.google.common.collect.Iterables;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.host.Uid;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.jspecify.annotations.Nullable;

/**
 * Takes the old lines out of one node's files. Every other byte stays, since it may be a later release's record. Each
 * file is copied first, so the archive needs room for a copy of one node's files.
 *
 * <p>While the files are swapped, each index holds both the old places and the new, so a reader finds every record at
 * any moment and after a crash. Root's index keeps its length, with a hole for the removed entries, because an agent
 * takes a shorter index for a new archive.
 */
final class ArchiveRewrite {
    private static final String ENDED = "\"ended\":\"";
    private static final int DATE_LENGTH = "2026-03-01".length();

    private final ArchiveNode node;
    private final Instant before;
    private final Consumer<String> faults;
    private final Map<Uid, Cuts> plans = new LinkedHashMap<>();

    /** The stretches to remove from one file. */
    private static final class Cuts {
        /** The key is the offset at which a stretch begins. */
        private final NavigableMap<Long, Cut> stretches = new TreeMap<>();

        private long records;
        private long fileSize;

        /** {@code shift} is the length of this cut and all cuts before it. */
        private record Cut(long end, long shift) {}

        void add(RecordFile.Line line) {
            Map.Entry<Long, Cut> last = stretches.lastEntry();
            long shift =
                    line.length() + 1L + (last == null ? 0 : last.getValue().shift());
            boolean adjoins = last != null && last.getValue().end() == line.offset();
            stretches.put(adjoins ? stretches.lastKey() : line.offset(), new Cut(line.next(), shift));
            records++;
        }

        /** Where the line will be afterwards, or null if it is removed. */
        RecordFile.@Nullable Line moved(RecordFile.Line line) {
            Map.Entry<Long, Cut> cut = stretches.floorEntry(line.offset());
            if (cut == null) {
                return line;
            }
            return line.offset() < cut.getValue().end()
                    ? null
                    : new RecordFile.Line(line.offset() - cut.getValue().shift(), line.length());
        }
    }

    ArchiveRewrite(ArchiveNode node, Instant before, Consumer<String> faults) {
        this.node = node;
        this.before = before;
        this.faults = faults;
    }

    /** Finds the records to remove, and returns their number. It changes no file. */
    long plan() throws IOException {
        for (Uid owner : node.owners()) {
            try {
                Cuts cuts = cutsIn(node.records(owner));
                if (cuts.records > 0) {
                    plans.put(owner, cuts);
                }
            } catch (IOException e) {
                faults.accept(node.records(owner) + " is not pruned: " + FileFaults.cause(e));
            }
        }
        return planned();
    }

    private long planned() {
        return plans.values().stream().mapToLong(cuts -> cuts.records).sum();
    }

    private Cuts cutsIn(Path path) throws IOException {
        Cuts cuts = new Cuts();
        String lastDay = LocalDate.ofInstant(before, ZoneOffset.UTC).toString();
        try (RecordFile file = new RecordFile(open(path), staysAsItIs -> {})) {
            cuts.fileSize = file.size();
            boolean whole = file.scan(
                    0,
                    Long.MAX_VALUE,
                    (window, from) -> nextEndedBy(lastDay, window, from),
                    RecordFile.AtGap.STOP,
                    (line, record) -> {
                        if (record.ended() != null && record.ended().isBefore(before)) {
                            cuts.add(line);
                        }
                    });
            if (!whole) {
                throw new IOException("it has a line of over 128 KiB, which no agent wrote");
            }
        }
        return cuts;
    }

    /** Finds the next line whose job ended on that day or earlier, so that the many newer records need no decoding. */
    private static int nextEndedBy(String day, String window, int from) {
        int at = window.indexOf(ENDED, from);
        while (at >= 0 && at + ENDED.length() + DATE_LENGTH <= window.length()) {
            int date = at + ENDED.length();
            if (window.substring(date, date + DATE_LENGTH).compareTo(day) <= 0) {
                return at;
            }
            at = window.indexOf(ENDED, date);
        }
        return -1;
    }

    /** Returns how many records were removed. */
    long carryOut() throws IOException {
        for (Uid owner : List.copyOf(plans.keySet())) {
            try {
                draftRecords(owner, Objects.requireNonNull(plans.get(owner)));
            } catch (IOException e) {
                faults.accept(node.records(owner) + " is not pruned: " + FileFaults.cause(e));
                plans.remove(owner);
                Files.deleteIfExists(draft(node.records(owner)));
            }
        }
        List<Path> files = plans.keySet().stream().map(node::records).toList();
        List<Path> indexes = new ArrayList<>();
        try {
            for (Uid owner : plans.keySet()) {
                if (Files.exists(node.ownerIndex(owner), LinkOption.NOFOLLOW_LINKS)) {
                    indexes.add(node.ownerIndex(owner));
                    draftIndex(
                            node.ownerIndex(owner),
                            owner,
                            0,
                            entry -> entry.owner().equals(owner) ? pastHead(moved(entry)) : null);
                }
            }
            indexes.add(node.rootIndex());
            draftIndex(node.rootIndex(), null, node.indexSize(), this::moved);
            for (Path index : indexes) {
                try (FileChannel live =
                        GuardedFiles.openWithin(ArchiveNode.PATIENCE, index, GuardedFiles::openPrivate)) {
                    ArchiveIndex.copy(draft(index), live, 0, entry -> entry);
                }
            }
            for (Path file : Iterables.concat(files, indexes)) {
                swap(file);
            }
            return planned();
        } finally {
            for (Path file : Iterables.concat(files, indexes)) {
                Files.deleteIfExists(draft(file));
            }
        }
    }

    private ArchiveIndex.@Nullable Entry moved(ArchiveIndex.Entry entry) {
        Cuts cuts = plans.get(entry.owner());
        RecordFile.Line line = cuts == null ? entry.line() : cuts.moved(entry.line());
        return line == null ? null : new ArchiveIndex.Entry(entry.owner(), line);
    }

    /** An owner searches the head of their file without an index, and would find a record twice. */
    private static ArchiveIndex.@Nullable Entry pastHead(ArchiveIndex.@Nullable Entry entry) {
        return entry != null && entry.line().offset() >= ArchiveNode.HEAD ? entry : null;
    }

    private void draftRecords(Uid owner, Cuts cuts) throws IOException {
        Path path = node.records(owner);
        try (FileChannel from = open(path);
                FileChannel to = newDraft(path, owner)) {
            long position = 0;
            for (Map.Entry<Long, Cuts.Cut> cut : cuts.stretches.entrySet()) {
                copy(from, position, cut.getKey(), to);
                position = cut.getValue().end();
            }
            copy(from, position, cuts.fileSize, to);
            to.force(true);
            if (from.size() != cuts.fileSize) {
                throw new IOException("it was changed meanwhile");
            }
        }
        Files.setLastModifiedTime(draft(path), Files.getLastModifiedTime(path));
    }

    /** Builds the index from root's index, since an owner could have changed their own. */
    private void draftIndex(Path index, @Nullable Uid owner, long leastSize, ArchiveIndex.Change change)
            throws IOException {
        try (FileChannel to = newDraft(index, owner)) {
            ArchiveIndex.copy(node.rootIndex(), to, leastSize, change);
        }
        if (Files.exists(index)) {
            Files.setLastModifiedTime(draft(index), Files.getLastModifiedTime(index));
        }
    }

    private static void copy(FileChannel from, long start, long end, FileChannel to) throws IOException {
        for (long position = start; position < end; ) {
            long count = from.transferTo(position, end - position, to);
            if (count == 0) {
                throw new IOException("a file was cut short meanwhile");
            }
            position += count;
        }
    }

    private static void swap(Path file) throws IOException {
        if (Files.size(draft(file)) == 0) {
            Files.delete(file);
        } else {
            Files.move(draft(file), file, StandardCopyOption.ATOMIC_MOVE);
        }
    }

    private static FileChannel open(Path path) throws IOException {
        return GuardedFiles.openWithin(ArchiveNode.PATIENCE, path, GuardedFiles::openToRead);
    }

    private static FileChannel newDraft(Path path, @Nullable Uid owner) throws IOException {
        Files.deleteIfExists(draft(path));
        return owner == null ? GuardedFiles.openPrivate(draft(path)) : GuardedFiles.openFor(owner, draft(path));
    }

    private static Path draft(Path path) {
        return path.resolveSibling("." + path.getFileName() + ".new");
    }
}
