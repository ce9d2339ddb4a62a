package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.io.File;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.apache.commons.io.function.IORunnable;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Threads;
import org.cgwarden.linux.UnixSocket;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Text;
import org.cgwarden.record.History;
import org.cgwarden.record.OwnerLog;
import org.cgwarden.report.SyslogLine;
import org.cgwarden.scheduler.Schedulers;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;
import org.slf4j.MarkerFactory;

/** Writes an ended job down wherever it belongs: history, logs, archive and metrics. */
@Singleton
public final class Recorder {
    /** Marks a log line that must be on disk before the job's launcher is answered. */
    public static final Marker AT_ONCE = MarkerFactory.getMarker("at-once");

    private static final Logger LOG = LoggerFactory.getLogger(Recorder.class);
    private static final String SYSLOG = "/dev/log";

    /** Facility daemon, level info. */
    private static final String SYSLOG_HEAD = "<30>cgwarden: ";

    private final History history;
    private final OwnerLog ownerLog;
    private final Provider<Settings> settings;
    private final Schedulers schedulers;
    private final Workers workers;
    private final Executor lane = Threads.pool("records", 1);
    private final List<Consumer<JobRecord>> listeners = new java.util.concurrent.CopyOnWriteArrayList<>();
    private final Set<String> failing = new HashSet<>();

    @Inject
    Recorder(History history, OwnerLog ownerLog, Provider<Settings> settings, Schedulers schedulers, Workers workers) {
        this.history = history;
        this.ownerLog = ownerLog;
        this.settings = settings;
        this.schedulers = schedulers;
        this.workers = workers;
    }

    /** The listener hears of each record once it is in the history, and must not block. */
    public void onRecord(Consumer<JobRecord> listener) {
        listeners.add(listener);
    }

    /** Completes with whether the history took the record. */
    CompletableFuture<Boolean> write(JobRecord record, boolean announce) {
        return CompletableFuture.supplyAsync(
                () -> {
                    boolean recorded = attempt("the history", () -> history.append(record));
                    if (announce) {
                        announce(record);
                    }
                    if (recorded) {
                        attempt(
                                "the archive and the metrics",
                                () -> listeners.forEach(listener -> listener.accept(record)));
                    }
                    return recorded;
                },
                lane);
    }

    /** Completes when both the record is written and the scheduler has heard of a kill. */
    CompletableFuture<?> tellScheduler(JobRecord record, CompletableFuture<Boolean> written) {
        Origin origin = record.facts().origin();
        if (origin == null || !reason(record).isKill()) {
            return written;
        }
        return CompletableFuture.allOf(
                written,
                CompletableFuture.runAsync(
                        () -> schedulers.of(origin.scheduler()).noteKill(record), workers.schedulers()));
    }

    private void announce(JobRecord record) {
        boolean eventful =
                reason(record) != Reason.COMPLETED || !record.warnings().isEmpty();
        String message = String.valueOf(record.message());
        if (eventful) {
            LOG.info(
                    AT_ONCE,
                    "{} (user {}, reason {})",
                    message,
                    Text.printable(record.facts().user()),
                    reason(record).word());
            attempt("the owner's log", () -> ownerLog.write(record));
        } else {
            LOG.info("{}", message.lines().findFirst().orElse(""));
        }
        if (settings.get().history().syslog() && new File(SYSLOG).exists()) {
            attempt("syslog", () -> UnixSocket.sendDatagram(SYSLOG, SYSLOG_HEAD + SyslogLine.of(record)));
        }
    }

    private static Reason reason(JobRecord record) {
        return Objects.requireNonNull(record.verdict()).reason();
    }

    /** Logs a failure once, until the same place has worked again. */
    private boolean attempt(String place, IORunnable writing) {
        try {
            writing.run();
            failing.remove(place);
            return true;
        } catch (IOException | RuntimeException failed) {
            if (failing.add(place)) {
                LOG.error("cannot write to {}: {}", place, FileFaults.withFile(failed));
            }
            return false;
        }
    }
}
