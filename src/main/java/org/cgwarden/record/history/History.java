package org.cgwarden.record.history;

import com.google.common.util.concurrent.Runnables;
import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOFunction;
import org.apache.commons.io.function.IOSupplier;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.cgwarden.tools.TimedCalls;
import org.slf4j.LoggerFactory;

/**
 * This node's ended jobs: {@code history.jsonl}, then the older {@code history.jsonl.1} to {@code .3}. Further files
 * exist only while a shared store lacks their records, and only that store's {@link HistoryFollower} reads them.
 */
public final class History {
    static final int FILES = 4;

    /** One block of the index covers this much of a file, which is about 200 records. */
    private static final int BLOCK_BYTES = 512 << 10;

    /** A reader that has waited this long for a write assumes that the write hangs. */
    private static final Duration WAIT_FOR_WRITER = Duration.ofMillis(250);

    private static final Span WAIT_FOR_DISK = Span.seconds(1);

    private final Path stateDir;
    private final Size maxSize;
    private final int blockBytes;
    private final HistoryUpkeep upkeep;
    private final List<HistoryFollower> followers = new CopyOnWriteArrayList<>();

    /** Held while the files change, and while a reader opens them. */
    private final ReentrantLock lock = new ReentrantLock();

    private final TimedCalls<HistorySnapshot> unlockedReads = new TimedCalls<>("history-reader", 64);
    private final AtomicBoolean damageLogged = new AtomicBoolean();
    private volatile OwnAppends ownAppends = new OwnAppends(FileStamp.MISSING, FileStamp.MISSING);

    /** The newest file's stamps before and after a series of the agent's own appends. Appends leave the index valid. */
    private record OwnAppends(FileStamp before, FileStamp after) {
        FileStamp undone(FileStamp stamp) {
            return stamp.equals(after) ? before : stamp;
        }
    }

    public History(Path stateDir, Size maxSize) {
        this(stateDir, maxSize, BLOCK_BYTES);
    }

    History(Path stateDir, Size maxSize, int blockBytes) {
        this.stateDir = stateDir;
        this.maxSize = maxSize;
        this.blockBytes = blockBytes;
        upkeep = new HistoryUpkeep(this, stateDir, maxSize);
    }

    /** Starts to index files and delete old files. The agent calls this once every follower has started. */
    public void maintainOn(Executor oneThread) {
        upkeep.runOn(oneThread);
    }

    public List<HistoryFollower> followers() {
        return followers;
    }

    /** Adds the whole record or nothing, so a call that failed may be repeated. It does not wait for the sync. */
    public void append(JobRecord record) throws IOException {
        byte[] line = RecordFile.encode(record);
        if (locked(() -> write(line))) {
            upkeep.makeRoom();
            upkeep.askFor();
        }
        upkeep.syncSoon();
    }

    /** Returns whether the line has filled a file or a block of the index. */
    private boolean write(byte[] line) throws IOException {
        FileStamp before = FileStamp.of(file(0));
        boolean full = before.size() > 0 && before.size() + line.length >= maxSize.bytes() / FILES;
        if (full) {
            rotate();
        }
        try (FileChannel file = GuardedFiles.openPrivate(file(0))) {
            RecordFile.writeWhole(file, line, RecordFile.mend(file));
        }
        followers.forEach(HistoryFollower::recordAdded);
        try {
            FileStamp after = FileStamp.of(file(0));
            ownAppends = new OwnAppends(full || before.size() == 0 ? after : ownAppends.undone(before), after);
        } catch (IOException e) {
            // The record is written, and must not be written again. Readers will check the index against the file.
            ownAppends = new OwnAppends(FileStamp.MISSING, FileStamp.MISSING);
        }
        return full || before.size() / blockBytes != (before.size() + line.length) / blockBytes;
    }

    private void rotate() throws IOException {
        // An interrupted rotation has left a gap in the numbers. The files beyond the gap need not move again.
        int gap = 1;
        while (Files.exists(file(gap))) {
            gap++;
        }
        for (int age = gap; age > 0; age--) {
            Files.move(file(age - 1), file(age), StandardCopyOption.ATOMIC_MOVE);
        }
    }

    /** Throws a {@link Refusal} if the history cannot be read. */
    public Optional<JobRecord> byKey(JobKey key) {
        return ask(snapshot -> snapshot.byKey(key));
    }

    /** The newest wanted record with this id or this scheduler's id. Throws a {@link Refusal} as {@link #byKey} does. */
    public Optional<JobRecord> latest(JobId id, Predicate<JobRecord> wanted) {
        return ask(snapshot -> snapshot.latest(id, wanted));
    }

    private <T> T ask(IOFunction<HistorySnapshot, T> question) {
        try (HistorySnapshot snapshot = snapshot()) {
            return question.apply(snapshot);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    /**
     * Finds those jobs' records in one pass, and decodes no others. It starts no indexing, since the agent is starting.
     */
    public Map<JobKey, JobRecord> byKeys(Set<JobKey> keys) throws IOException {
        try (HistorySnapshot snapshot = locked(() -> open(FILES, Runnables.doNothing()))) {
            return snapshot.byKeys(keys);
        }
    }

    /** Visits that user's records, oldest first. Appends go on meanwhile, and are not seen. */
    public void scan(Uid owner, Consumer<JobRecord> visitor) throws IOException {
        try (HistorySnapshot snapshot = snapshot()) {
            snapshot.scan(0, owner, visitor::accept);
        }
    }

    static Refusal unreadable(IOException e) {
        return Refusal.ofNode(
                "cannot read the history (" + FileFaults.withFile(e) + "): check agent.state-dir and its disk", e);
    }

    /**
     * A snapshot for a command, which must not wait for a hung write. Throws InterruptedIOException if reads hang too.
     */
    HistorySnapshot snapshot() throws IOException {
        if (Uninterruptibles.tryLockUninterruptibly(lock, WAIT_FOR_WRITER)) {
            try {
                return open(FILES, upkeep::askForRepair);
            } finally {
                lock.unlock();
            }
        }
        return unlockedReads.callAlone(new Object(), WAIT_FOR_DISK, () -> {
            // Some file systems make readers wait for the writer. Find that out here, where a hang has a time limit.
            if (Files.exists(file(0))) {
                try (FileChannel newest = GuardedFiles.openToRead(file(0))) {
                    RecordFile.bytes(newest, Math.max(0, newest.size() - 1), 1);
                }
            }
            return open(FILES, upkeep::askForRepair);
        });
    }

    /** A snapshot that includes the files that are kept for followers. It waits for a hung write. */
    HistorySnapshot wholeSnapshot() throws IOException {
        return locked(() -> {
            int files = FILES;
            while (Files.exists(file(files)) || Files.exists(file(files + 1))) {
                files++;
            }
            return open(files, Runnables.doNothing());
        });
    }

    private HistorySnapshot open(int files, Runnable askForRepair) throws IOException {
        // Keep the files by inode, because a reader without the lock may meet a file twice while the files rotate.
        Map<Long, HistoryFile> newestFirst = new LinkedHashMap<>();
        try {
            for (int age = 0; age < files; age++) {
                Path path = file(age);
                FileStamp stamp = ownAppends.undone(FileStamp.of(path));
                if (!stamp.equals(FileStamp.MISSING) && !newestFirst.containsKey(stamp.inode())) {
                    RecordFile lines = new RecordFile(GuardedFiles.openToRead(path), where -> logDamage(path, where));
                    newestFirst.put(stamp.inode(), new HistoryFile(path, lines, stamp, blockBytes, askForRepair));
                }
            }
            return new HistorySnapshot(List.copyOf(newestFirst.values()));
        } catch (IOException e) {
            newestFirst.values().forEach(IOUtils::closeQuietly);
            throw e;
        }
    }

    private void logDamage(Path path, String where) {
        if (!damageLogged.getAndSet(true)) {
            // The logger is not a field: a command that only reads records need not start the logging.
            LoggerFactory.getLogger(History.class)
                    .warn("skipping unreadable lines, the first in {} at {}", path, where);
        }
    }

    /** A follower has caught up, so the files that were kept for it may go. */
    void releaseKeptFiles() {
        if (Files.exists(file(FILES))) {
            upkeep.askFor();
        }
    }

    <T> T locked(IOSupplier<T> work) throws IOException {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    Path file(int age) {
        return stateDir.resolve(age == 0 ? "history.jsonl" : "history.jsonl." + age);
    }
}
