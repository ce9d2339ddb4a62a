package org.cgwarden.record.archive;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.cgwarden.model.FileFaults;
import org.cgwarden.record.GuardedFiles;

/** Keeps a node's agent and a prune from changing that node's directory at once. It ends with its process. */
final class ArchiveLock implements Closeable {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final long PAUSE_MILLIS = 20;

    private final FileChannel file;

    private ArchiveLock(Path directory) throws IOException {
        file = GuardedFiles.openPrivate(directory.resolve("lock"));
    }

    /** An agent goes on where the file system has no locks, since no prune can run there. */
    static ArchiveLock forAgent(Path directory) throws IOException {
        ArchiveLock lock = new ArchiveLock(directory);
        try {
            lock.take(false);
            if (!lock.isKnownToAgent()) {
                lock.file.write(ByteBuffer.wrap(new byte[] {'\n'}), 0);
            }
            return lock;
        } catch (IOException e) {
            lock.close();
            throw e;
        }
    }

    static ArchiveLock forPrune(Path directory) throws IOException {
        ArchiveLock lock = new ArchiveLock(directory);
        try {
            lock.take(true);
            return lock;
        } catch (IOException e) {
            lock.close();
            throw e;
        }
    }

    /** Agents of earlier releases write without it. */
    boolean isKnownToAgent() throws IOException {
        return file.size() > 0;
    }

    private void take(boolean needed) throws IOException {
        long start = System.nanoTime();
        while (!tryToTake(needed)) {
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new IOException((needed ? "its agent" : "a prune") + " holds the node's lock");
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(PAUSE_MILLIS));
        }
    }

    private boolean tryToTake(boolean needed) throws IOException {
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

    @Override
    public void close() throws IOException {
        file.close();
    }
}
