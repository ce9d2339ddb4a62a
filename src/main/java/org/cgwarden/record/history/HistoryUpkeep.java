package org.cgwarden.record.history;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import com.google.common.math.LongMath;
import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.commons.io.function.IORunnable;
import org.cgwarden.linux.Threads;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Size;
import org.cgwarden.tools.LogOnce;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Syncs the history, deletes its old files and indexes the others, on threads that no job waits for. */
final class HistoryUpkeep {
    /**
     * While a shared store lacks records, the files may take this many times history.max-size. Beyond that, the oldest
     * records are lost, and each loss is logged and counted.
     */
    private static final int MOST_SIZES_KEPT = 16;

    private static final Duration BETWEEN_SYNCS = Duration.ofSeconds(1);

    private final History history;
    private final Path stateDir;
    private final Size maxSize;
    private final Executor syncer = Threads.pool("history-sync", 1);
    private final AtomicBoolean syncAsked = new AtomicBoolean();
    private final AtomicBoolean upkeepAsked = new AtomicBoolean();
    private final AtomicBoolean repairAsked = new AtomicBoolean();

    /** Made when it is first needed: a command that only reads records need not start the logging. */
    private final Supplier<LogOnce> faults =
            Suppliers.memoize(() -> new LogOnce(LoggerFactory.getLogger(HistoryUpkeep.class)));

    private volatile @Nullable Executor thread;

    HistoryUpkeep(History history, Path stateDir, Size maxSize) {
        this.history = history;
        this.stateDir = stateDir;
        this.maxSize = maxSize;
    }

    void runOn(Executor oneThread) {
        thread = oneThread;
    }

    /** Syncs at once, or a second after the last sync, so that a stream of records costs one sync a second. */
    void syncSoon() {
        if (!syncAsked.getAndSet(true)) {
            syncer.execute(() -> {
                syncAsked.set(false);
                attempt("sync the history", "a power cut can lose its last records", this::sync);
                Uninterruptibles.sleepUninterruptibly(BETWEEN_SYNCS);
            });
        }
    }

    /** The last records may have rotated into an older file already, and the directory holds the files' new names. */
    private void sync() throws IOException {
        for (int age = 0; age <= History.FILES; age++) {
            Path path = age < History.FILES ? history.file(age) : stateDir;
            // A young history has fewer files, and opening a pipe would wait for ever.
            if (age == History.FILES || Files.isRegularFile(path)) {
                try (FileChannel file = FileChannel.open(path)) {
                    file.force(false);
                } catch (NoSuchFileException rotated) {
                    // The loop meets the file again under its next name.
                }
            }
        }
    }

    /** A reader has found an index missing or damaged. */
    void askForRepair() {
        repairAsked.set(true);
        askFor();
    }

    void askFor() {
        Executor executor = thread;
        if (executor != null && !upkeepAsked.getAndSet(true)) {
            executor.execute(() -> {
                upkeepAsked.set(false);
                attempt("delete the history's old files", "it outgrows history.max-size", this::deleteOldFiles);
                attempt("index the history", "questions take longer", this::updateIndexes);
            });
        }
    }

    /**
     * Deletes the old files at once if no store needs them, so that slow indexing never keeps the history too large.
     */
    void makeRoom() {
        if (thread != null && history.followers().isEmpty()) {
            attempt("delete the history's old files", "it outgrows history.max-size", this::deleteOldFiles);
        }
    }

    private synchronized void deleteOldFiles() throws IOException {
        boolean deleted = true;
        while (deleted) {
            try (HistorySnapshot snapshot = history.wholeSnapshot()) {
                deleted = isOverfull(snapshot) && deleteOldestUnlessNeeded(snapshot);
            }
        }
    }

    /** Files that were written under a larger history.max-size may not fit, even if there are few of them. */
    private boolean isOverfull(HistorySnapshot snapshot) {
        List<HistoryFile> files = snapshot.newestFirst();
        long roomForOlder = maxSize.bytes() - maxSize.bytes() / History.FILES;
        return files.size() > History.FILES || (files.size() > 2 && snapshot.start(files.get(0)) > roomForOlder);
    }

    private boolean deleteOldestUnlessNeeded(HistorySnapshot snapshot) throws IOException {
        HistoryFile oldest = Lists.reverse(snapshot.newestFirst()).get(0);
        Map<HistoryFollower, Long> unsent = new HashMap<>();
        for (HistoryFollower follower : history.followers()) {
            unsent.put(
                    follower,
                    follower.cursor().countUnsent(snapshot, oldest.lines().size()));
        }
        unsent.values().removeIf(count -> count == 0);
        long most = LongMath.saturatedMultiply(maxSize.bytes(), MOST_SIZES_KEPT);
        // If the file has rotated meanwhile, that rotation has asked for another round.
        if ((!unsent.isEmpty() && snapshot.size() <= most) || !history.locked(oldest::deleteUnlessMoved)) {
            return false;
        }
        unsent.forEach((follower, count) -> follower.dropped(count, new Size(most)));
        return true;
    }

    private void updateIndexes() throws IOException {
        boolean thoroughly = repairAsked.getAndSet(false);
        try (HistorySnapshot snapshot = history.wholeSnapshot();
                DirectoryStream<Path> indexes = Files.newDirectoryStream(stateDir, HistoryIndex.PREFIX + "*")) {
            for (Path index : indexes) {
                if (snapshot.newestFirst().stream()
                        .noneMatch(file -> file.indexPath().equals(index))) {
                    Files.delete(index);
                }
            }
            for (HistoryFile file : snapshot.newestFirst()) {
                file.updateIndex(thoroughly);
            }
        }
    }

    private void attempt(String deed, String consequence, IORunnable work) {
        try {
            work.run();
            faults.get().clear(deed);
        } catch (IOException e) {
            faults.get().warn(deed, "cannot {} ({}): {}", deed, FileFaults.withFile(e), consequence);
        }
    }
}
