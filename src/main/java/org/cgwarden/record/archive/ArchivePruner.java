package org.cgwarden.record.archive;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Inode;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.Progress;
import org.cgwarden.tools.AtomicFile;

/** Removes old records from the archive, node by node, and keeps agents from writing them again. */
public final class ArchivePruner {
    private static final String HORIZON = "pruned-before";

    private ArchivePruner() {}

    /**
     * Removes the records that ended before that time, or only counts them in a dry run. Returns their number.
     * {@code faults} is told of each file or node that could not be pruned.
     */
    public static long prune(
            Path archiveDir, Instant before, boolean dryRun, Progress progress, Consumer<String> faults) {
        List<Path> nodes = nodesOf(archiveDir);
        if (!dryRun) {
            raiseHorizon(archiveDir, before);
        }
        long records = 0;
        for (int done = 0; done < nodes.size(); done++) {
            Path directory = nodes.get(done);
            try {
                records += pruneNode(directory, before, dryRun, faults);
            } catch (IOException e) {
                faults.accept(directory + " is not pruned: " + FileFaults.cause(e));
            }
            progress.reached((done + 1.0) / nodes.size(), records);
        }
        return records;
    }

    private static long pruneNode(Path directory, Instant before, boolean dryRun, Consumer<String> faults)
            throws IOException {
        ArchiveNode node = new ArchiveNode(GuardedFiles.directory(directory, "rwx--x--x"), file -> {});
        ArchiveRewrite rewrite = new ArchiveRewrite(node, before, faults);
        if (dryRun) {
            return rewrite.plan();
        }
        Closeable lock = ArchiveLock.forPrune(node);
        try (lock) {
            return rewrite.plan() == 0 ? 0 : rewrite.carryOut();
        }
    }

    public static List<Path> nodesOf(Path archiveDir) {
        try (Stream<Path> nodes = Files.list(archiveDir.resolve(ArchiveNode.LAYOUT))) {
            return nodes.sorted().toList();
        } catch (IOException e) {
            for (Path above = archiveDir.normalize(); above != null; above = above.getParent()) {
                if (above.endsWith(ArchiveNode.LAYOUT)
                        && e instanceof NoSuchFileException
                        && Files.isDirectory(archiveDir)) {
                    throw Refusal.ofNode(archiveDir + " is a part of an archive: name " + above.getParent(), e);
                }
            }
            throw Refusal.ofNode(
                    "cannot read the archive " + archiveDir + " (" + FileFaults.withFile(e) + "): is it mounted?", e);
        }
    }

    /** Agents do not write records that ended before this time. Removing the file pruned-before lifts that rule. */
    static Instant horizon(Path archiveDir) throws IOException {
        Path file = archiveDir.resolve(HORIZON);
        try {
            return Inode.of(file).isGuardedFile()
                    ? Instant.parse(Files.readString(file, ISO_8859_1).strip())
                    : Instant.MIN;
        } catch (NoSuchFileException | DateTimeParseException e) {
            return Instant.MIN;
        }
    }

    private static void raiseHorizon(Path archiveDir, Instant before) {
        try {
            if (before.isAfter(horizon(archiveDir))) {
                AtomicFile.replaceDurably(archiveDir.resolve(HORIZON), (before + "\n").getBytes(ISO_8859_1));
            }
        } catch (IOException e) {
            throw Refusal.ofNode(
                    "cannot prune the archive " + archiveDir + " (" + FileFaults.withFile(e)
                            + "): use a host where root can write there",
                    e);
        }
    }
}
