package org.cgwarden.record.archive;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.RateLimiter;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Inode;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Uid;
import org.cgwarden.record.GuardedFiles;
import org.cgwarden.record.RecordFile;
import org.cgwarden.record.StoreWriter;
import org.cgwarden.record.history.History;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies this node's history to the shared archive. Each owner's records go in order. An owner whose file takes no more
 * gets a place of their own in the cursor, and the others go on.
 */
public final class ArchiveWriter extends StoreWriter {
    private static final Logger LOG = LoggerFactory.getLogger(ArchiveWriter.class);
    private static final Pattern WAITING = Pattern.compile("owner ([0-9]{1,10}) after ([0-9a-f]{16})\n");
    private static final Pattern CURSOR = Pattern.compile(
            "(?<waiting>(?:" + WAITING + ")*+)format 1 key (?<key>[0-9a-f]{16}) index (?<index>[0-9]{1,18})\n");
    private static final long FIRST_RETRY_MILLIS = 250;
    private static final long LONGEST_RETRY_MILLIS = 30_000;

    private final Path archiveDir;
    private final Path cursorFile;
    private final String node;
    private final History history;
    private final Set<String> loggedFaults = new HashSet<>();

    /** Another try for those who wait costs a search of the history and the index, so not every record causes one. */
    private final RateLimiter retries = RateLimiter.create(0.2);

    /** The owner of each record that the cursor has passed and left to wait. */
    private final Multiset<Uid> left = ConcurrentHashMultiset.create();

    private static final class Cursor {
        /** The last record that was copied or left to wait. With a key that the history lacks, all of it follows. */
        JobKey key = new JobKey("0".repeat(16));

        /** The size of the node's index just after. */
        long indexSize;

        /** For each owner who waits, the record after which theirs may be missing. */
        final Map<Uid, JobKey> waiting = new LinkedHashMap<>();
    }

    public ArchiveWriter(Path archiveDir, Path stateDir, String node, History history) {
        super("archive");
        this.archiveDir = archiveDir;
        this.cursorFile = stateDir.resolve("archive.cursor");
        this.node = node;
        this.history = history;
    }

    @Override
    public long waiting() {
        return super.waiting() + left.size();
    }

    /** Without a look at the archive, which may hang. */
    private void countWaiting() {
        try {
            Cursor cursor = savedCursor(Long.MAX_VALUE);
            backlog.add(history.countAfter(cursor.key));
            for (Map.Entry<Uid, JobKey> owner : cursor.waiting.entrySet()) {
                AtomicBoolean passed = new AtomicBoolean(owner.getValue().equals(cursor.key));
                history.scanAfter(owner.getValue(), record -> {
                    if (!passed.get() && record.facts().uid().equals(owner.getKey())) {
                        left.add(owner.getKey());
                    }
                    passed.compareAndSet(false, record.facts().key().equals(cursor.key));
                });
            }
        } catch (IOException e) {
            logOnce("records", e);
        }
    }

    @Override
    protected void writeUntilInterrupted() throws InterruptedException {
        countWaiting();
        long retryMillis = 0;
        while (!Thread.currentThread().isInterrupted()) {
            added.drainPermits();
            if (tryToCatchUp()) {
                if (!loggedFaults.isEmpty()) {
                    LOG.info("the archive {} has caught up", archiveDir);
                }
                loggedFaults.clear();
                retryMillis = 0;
                added.acquire();
            } else {
                retryMillis = Math.min(LONGEST_RETRY_MILLIS, Math.max(FIRST_RETRY_MILLIS, retryMillis * 2));
                added.tryAcquire(retryMillis, TimeUnit.MILLISECONDS);
            }
        }
    }

    private boolean tryToCatchUp() {
        try {
            return catchUp();
        } catch (IOException e) {
            logOnce("records", e);
            return false;
        }
    }

    /** Copies every record that the archive lacks, once. Returns false if some owner's still wait. */
    boolean catchUp() throws IOException {
        ArchiveNode target = ArchiveNode.prepare(archiveDir, node);
        ArchiveLock lock = target.lock();
        try (lock) {
            return catchUp(target, ArchivePruner.horizon(archiveDir));
        }
    }

    private boolean catchUp(ArchiveNode target, Instant horizon) throws IOException {
        backlog.beginPass();
        long indexSize = target.indexSize();
        Cursor cursor = savedCursor(indexSize);
        // A larger index holds records that the cursor had yet to pass, and those who waited get ahead of it.
        boolean behind = indexSize != cursor.indexSize;
        Set<Uid> waited = Set.copyOf(cursor.waiting.keySet());
        if (!waited.isEmpty() && retries.tryAcquire()) {
            waited.forEach(owner -> retry(owner, target, cursor, horizon));
        }
        // Once one of an owner's records was missing, so are all that follow it.
        Set<Uid> lacking = new HashSet<>();
        history.scanAfter(cursor.key, record -> {
            Uid owner = record.facts().uid();
            boolean mayBeThere = (behind || waited.contains(owner)) && !lacking.contains(owner);
            try {
                if (!cursor.waiting.containsKey(owner) && isKept(record, horizon) && target.add(record, mayBeThere)) {
                    lacking.add(owner);
                }
            } catch (IOException e) {
                cursor.waiting.put(owner, cursor.key);
                logOnce("the records of uid " + owner, e);
            }
            cursor.key = record.facts().key();
            left.add(owner, cursor.waiting.containsKey(owner) ? 1 : 0);
            backlog.passed(1);
        });
        backlog.endPass();
        left.retainAll(cursor.waiting.keySet());
        save(cursor, target.indexSize());
        return cursor.waiting.isEmpty();
    }

    private static boolean isKept(JobRecord record, Instant horizon) {
        return record.ended() == null || !record.ended().isBefore(horizon);
    }

    private void retry(Uid owner, ArchiveNode target, Cursor cursor, Instant horizon) {
        // A write that failed may have got there all the same.
        AtomicBoolean mayBeThere = new AtomicBoolean(true);
        try {
            history.scanAfter(cursor.waiting.get(owner), record -> {
                if (record.facts().uid().equals(owner)
                        && isKept(record, horizon)
                        && target.add(record, mayBeThere.get())) {
                    mayBeThere.set(false);
                }
                cursor.waiting.put(owner, record.facts().key());
            });
            cursor.waiting.remove(owner);
        } catch (IOException e) {
            logOnce("the records of uid " + owner, e);
        }
    }

    private void logOnce(String records, IOException e) {
        if (!Thread.currentThread().isInterrupted() && loggedFaults.add(records)) {
            LOG.warn(
                    "cannot write to the archive {} ({}): {} wait in the history until root can write and chown there",
                    archiveDir,
                    FileFaults.withFile(e),
                    records);
        }
    }

    private Cursor savedCursor(long indexSize) throws IOException {
        Cursor cursor = new Cursor();
        boolean trusted = Files.exists(cursorFile) && Inode.of(cursorFile).isGuardedFile();
        Matcher fields = CURSOR.matcher(trusted ? Files.readString(cursorFile, ISO_8859_1) : "");
        // A smaller index is another archive's.
        if (!fields.lookingAt() || indexSize < Long.parseLong(fields.group("index"))) {
            Files.deleteIfExists(cursorFile);
            return cursor;
        }
        cursor.key = new JobKey(fields.group("key"));
        cursor.indexSize = Long.parseLong(fields.group("index"));
        for (Matcher line = WAITING.matcher(fields.group("waiting")); line.find(); ) {
            cursor.waiting.put(new Uid(Long.parseLong(line.group(1))), new JobKey(line.group(2)));
        }
        return cursor;
    }

    /**
     * In place, which needs no free space: what is left of a longer text is never read. A cursor that is lost or behind
     * costs only a second look.
     */
    private void save(Cursor cursor, long indexSize) throws IOException {
        StringBuilder text = new StringBuilder();
        cursor.waiting.forEach((owner, key) -> text.append("owner " + owner + " after " + key + "\n"));
        text.append("format 1 key " + cursor.key + " index " + indexSize + "\n");
        try (FileChannel file = GuardedFiles.openPrivate(cursorFile)) {
            RecordFile.writeWhole(file, text.toString().getBytes(ISO_8859_1), 0);
        }
    }
}
