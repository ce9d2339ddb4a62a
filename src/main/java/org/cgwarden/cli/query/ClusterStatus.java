package org.cgwarden.cli.query;

import com.google.common.base.Suppliers;
import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.cli.common.JobArgument;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.Query;
import org.cgwarden.record.SearchFields;
import org.cgwarden.record.Selection;
import org.cgwarden.record.database.DatabaseReader;
import org.cgwarden.report.listing.RunningJob;
import org.cgwarden.report.listing.RunningOrder;
import org.cgwarden.report.listing.RunningTable;
import org.jspecify.annotations.Nullable;

/** Answers one {@code status} from the running jobs that the nodes have sent to the database. */
final class ClusterStatus implements AutoCloseable {
    private static final int IDS_A_FETCH = 100;
    private static final int BYTES_PER_ID = 200;
    private static final int BYTES_PER_RECORD = 16_000;

    private final Audience audience;
    private final Selection wanted;
    private final @Nullable RunningOrder order;
    private final Query query;
    private final DatabaseReader reader;

    ClusterStatus(Settings.Database database, Audience audience, Selection wanted, @Nullable RunningOrder order) {
        this.audience = audience;
        this.wanted = wanted;
        this.order = order;
        query = new Query(audience.onlyOwner());
        reader = new DatabaseReader(database, query);
    }

    /** Prints nothing and returns false if no job is chosen. */
    boolean printTable(@Nullable JobId id) {
        RunningTable table = new RunningTable(true, order, query::reserve);
        forEach(id, Set.of(), false, table::add);
        if (!table.isEmpty()) {
            table.print(audience.caller().out(), audience.wantsColour(), audience.width());
        }
        return !table.isEmpty();
    }

    /** Prints nothing and returns false if no job is chosen. If several jobs have that id, it prints the newest. */
    boolean printRecord(JobId id) {
        AtomicReference<RunningJob> newest = new AtomicReference<>();
        forEach(id, Set.of(), true, job -> {
            JobRecord record = job.whole().record();
            if (record.facts().id().array().equals(Optional.of(id))) {
                JobArgument.refuseArray(id, List.of(record));
            }
            newest.set(job);
        });
        RunningJob job = newest.get();
        if (job != null) {
            JsonOutput output = new JsonOutput(audience.caller().out());
            output.add(job.whole(), job.asOf());
            output.finish();
        }
        return job != null;
    }

    void printRecords() {
        // Begin the array at the first job, so that a database which cannot be read leaves no half-written array.
        Supplier<JsonOutput> list =
                Suppliers.memoize(() -> JsonOutput.list(audience.caller().out()));
        Consumer<RunningJob> print = job -> list.get().add(job.whole(), job.asOf());
        if (order == null) {
            forEach(null, Set.of(), true, print);
        } else {
            forEachInOrder(order, print);
        }
        list.get().finish();
    }

    /**
     * A cluster's records do not fit the heap, so this sorts their ids and then reads the records again, a few at a
     * time.
     */
    private void forEachInOrder(RunningOrder by, Consumer<RunningJob> visitor) {
        Map<String, RunningOrder.Place> places = new LinkedHashMap<>();
        forEach(null, Set.of(), false, job -> {
            query.reserve(BYTES_PER_ID);
            places.merge(idOf(job), by.placeOf(job), Comparators::min);
        });
        List<String> ids = places.entrySet().stream()
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .toList();
        for (List<String> few : Lists.partition(ids, IDS_A_FETCH)) {
            List<RunningJob> jobs = new ArrayList<>();
            forEach(null, Set.copyOf(few), true, job -> {
                query.reserve(bytesOf(job));
                jobs.add(job);
            });
            jobs.sort(Comparator.comparingInt(job -> few.indexOf(idOf(job))));
            jobs.forEach(visitor);
            query.reserve(-jobs.stream().mapToLong(ClusterStatus::bytesOf).sum());
        }
    }

    private static String idOf(RunningJob job) {
        return job.whole().record().facts().id().text();
    }

    private static long bytesOf(RunningJob job) {
        return (long) BYTES_PER_RECORD * job.whole().nodes().size();
    }

    /**
     * Refuses if the database fails. No other store has running jobs, and a partial answer must not pass for a whole
     * one.
     */
    private void forEach(@Nullable JobId id, Set<String> ids, boolean whole, Consumer<RunningJob> visitor) {
        reader.forEachRunning(id == null ? wanted.job() : id, ids, whole, job -> {
            if (wanted.test(SearchFields.of(job.whole().record()))) {
                visitor.accept(job);
            }
        });
        query.failure().ifPresent(failure -> {
            throw Refusal.ofNode(failure + ": try again later, or check the settings under history");
        });
    }

    @Override
    public void close() {
        query.omission().ifPresent(audience::warn);
        query.close();
        reader.close();
    }
}
