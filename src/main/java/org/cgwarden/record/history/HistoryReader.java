package org.cgwarden.record.history;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.AccessDeniedException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.Query;
import org.cgwarden.record.RecordStore;
import org.cgwarden.record.Selection;
import org.cgwarden.record.StoredRecord;

/** Reads this node's history for one query, with the records that wait to be written to it. */
public final class HistoryReader implements RecordStore {
    private final List<JobRecord> waiting;
    private final Query query;
    private HistorySnapshot snapshot = new HistorySnapshot(List.of());

    /** {@code optional} says that another store can answer a user who may not read the history. */
    public HistoryReader(History history, List<JobRecord> waiting, boolean optional, Query query) {
        this.waiting = waiting;
        this.query = query;
        try {
            snapshot = history.snapshot();
        } catch (InterruptedIOException hung) {
            query.failed("the history", FileFaults.cause(hung));
        } catch (AccessDeniedException e) {
            if (!optional) {
                throw Refusal.ofNode(
                        "no agent listens, and only root can read this node's history: ask on the job's node while its"
                                + " agent runs, or use the archive that history.archive-dir names",
                        e);
            }
        } catch (IOException e) {
            throw History.unreadable(e);
        }
    }

    public boolean hasFiles() {
        return !snapshot.newestFirst().isEmpty();
    }

    /** The newest wanted record that has that id, or that id of its scheduler's. */
    public Optional<JobRecord> latest(JobId name, Predicate<JobRecord> wanted) {
        Predicate<JobRecord> shown = wanted.and(
                job -> job.facts().isCalled(name) && isVisible(job.facts().uid()));
        Optional<JobRecord> unwritten = waiting.stream().filter(shown).findAny();
        try {
            return unwritten.isPresent() ? unwritten : snapshot.latest(name, shown);
        } catch (IOException e) {
            throw History.unreadable(e);
        }
    }

    /** Visits the records in the order in which they were written. */
    @Override
    public void list(Selection wanted, Consumer<StoredRecord> visitor) {
        Map<Long, JobRecord> unwritten = new LinkedHashMap<>();
        waiting.forEach(job -> unwritten.put(job.facts().key().number(), job));
        Consumer<StoredRecord> chosen = job -> {
            if (isVisible(job.fields().uid()) && wanted.test(job.fields())) {
                visitor.accept(job);
            }
        };
        try {
            snapshot.list(
                    wanted.job(),
                    chosen.andThen(job -> unwritten.remove(job.fields().key())));
        } catch (IOException e) {
            throw History.unreadable(e);
        }
        unwritten.values().stream().map(StoredRecord::held).forEach(chosen);
    }

    private boolean isVisible(Uid owner) {
        return query.onlyOwner() == null || owner.equals(query.onlyOwner());
    }

    @Override
    public void close() {
        snapshot.close();
    }
}
