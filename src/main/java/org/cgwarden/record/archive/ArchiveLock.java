package org.cgwarden.record.archive;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.cgwarden.model.FileFaults;
import org.cgwarden.record.GuardedFiles;

/** Keeps a node's agent and a prune from changing that node's directory at once. The lock ends with its process. */
final class ArchiveLock {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final Duration PAUSE = Duration.ofMillis(20);

    private ArchiveLock() {}

    /** An agent goes on where the file system has no locks, since no prune can run there. */
    static Closeable forAgent(ArchiveNode node) throws IOException {
        return take(node, false);
    }

    static Closeable forPrune(ArchiveNode node) throws IOException {
        return take(node, true);
    }

    private static Closeable take(ArchiveNode node, boolean forPrune) throws IOException {
        FileChannel file = GuardedFiles.openPrivate(node.directory().resolve("lock"));
        try {
            for (long start = System.nanoTime(); !tryToTake(file, forPrune); LockSupport.parkNanos(PAUSE.toNanos())) {
                if (System.nanoTime() - start > PATIENCE.toNanos()) {
                    throw new IOException((forPrune ? "its agent" : "a prune") + " holds the node's lock");
                }
            }
            return file;
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    private static boolean tryToTake(FileChannel file, boolean needed) throws IOException {
        try {
            return file.tryLock() != null;
        } catch (OverlappingFileLockException heldInThisProcess) {
            return false;
        } catch (IOException noLocks) {
            if (needed) {
                throw new IOException("it cannot be locked: " + FileFaults.cause(noLocks), noLocks);
            }
            return true;
        }
    }
}
