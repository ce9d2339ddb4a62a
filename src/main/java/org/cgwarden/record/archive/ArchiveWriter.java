package org.cgwarden.record.archive;

import com.google.common.util.concurrent.RateLimiter;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.history.Cursor;
import org.cgwarden.record.history.History;
import org.cgwarden.record.history.HistoryFollower;
import org.cgwarden.record.history.HistorySnapshot;

/**
 * Copies this node's history to the shared archive. Each owner's records go in order. If an owner's file cannot be
 * written, as over quota, only that owner's records wait.
 */
public final class ArchiveWriter extends HistoryFollower {
    private static final Span BETWEEN_RETRIES = Span.seconds(5);

    private final Path archiveDir;
    private final String node;

    /** A retry for the waiting owners costs a search of the history and the index, so retries are limited. */
    private final RateLimiter retries = RateLimiter.create(1 / BETWEEN_RETRIES.toSeconds());

    private boolean ownersWait;

    public ArchiveWriter(Path archiveDir, Path stateDir, String node, History history) {
        super("archive", "the archive " + archiveDir, stateDir, history);
        this.archiveDir = archiveDir;
        this.node = node;
    }

    @Override
    protected void rest() throws InterruptedException {
        awaitRecord(ownersWait ? BETWEEN_RETRIES : Span.UNLIMITED);
    }

    @Override
    protected String remedy() {
        return " until root can write and chown there";
    }

    @Override
    protected void send() throws IOException {
        ArchiveNode target = ArchiveNode.prepare(archiveDir, node);
        Closeable lock = ArchiveLock.forAgent(target);
        try (lock;
                HistorySnapshot history = snapshot()) {
            // The index only ever grows, so a smaller index belongs to a new archive.
            if (target.indexSize() < cursor().indexSize()) {
                startAfresh();
            }
            Instant horizon = ArchivePruner.horizon(archiveDir);
            Set<Uid> waited = cursor().waitingOwners().keySet();
            copyNewRecords(history, target, horizon);
            if (!waited.isEmpty() && retries.tryAcquire()) {
                waited.forEach(owner -> retry(owner, history, target, horizon));
            }
            moveCursor(new Cursor(cursor().last(), cursor().waitingOwners(), target.indexSize()), 0);
            saveCursor();
            ownersWait = !cursor().waitingOwners().isEmpty();
        }
    }

    private void copyNewRecords(HistorySnapshot history, ArchiveNode target, Instant horizon) throws IOException {
        long from = history.after(cursor().last());
        // The archive may be ahead of the cursor after a crash, or if the history has lost the cursor's record.
        boolean mayBeThere = from == 0 || target.indexSize() != cursor().indexSize();
        // Once one record of an owner was missing from the archive, all that owner's later records are missing too.
        Set<Uid> lacking = new HashSet<>();
        history.scan(from, null, record -> {
            Uid owner = record.facts().uid();
            Cursor cursor = cursor();
            try {
                if (!cursor.waitingOwners().containsKey(owner)
                        && isKept(record, horizon)
                        && target.add(record, mayBeThere && !lacking.contains(owner))) {
                    lacking.add(owner);
                }
            } catch (IOException e) {
                cursor = cursor.withOwner(owner, cursor.last());
                logFault("the records of uid " + owner, e);
            }
            moveCursor(
                    cursor.movedTo(record.facts().key()), cursor.waitingOwners().containsKey(owner) ? 0 : 1);
        });
    }

    private void retry(Uid owner, HistorySnapshot history, ArchiveNode target, Instant horizon) {
        // A write that failed may have reached the archive all the same.
        AtomicBoolean mayBeThere = new AtomicBoolean(true);
        try {
            long from = history.after(
                    Objects.requireNonNull(cursor().waitingOwners().get(owner)));
            history.scan(from, owner, record -> {
                if (isKept(record, horizon) && target.add(record, mayBeThere.get())) {
                    mayBeThere.set(false);
                }
                moveCursor(cursor().withOwner(owner, record.facts().key()), 1);
            });
            moveCursor(cursor().withOwner(owner, null), 0);
        } catch (IOException e) {
            logFault("the records of uid " + owner, e);
        }
    }

    private static boolean isKept(JobRecord record, Instant horizon) {
        return record.ended() == null || !record.ended().isBefore(horizon);
    }
}
