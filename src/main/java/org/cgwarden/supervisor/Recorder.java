package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.commons.io.function.IORunnable;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.metrics.HealthCounts;
import org.cgwarden.metrics.HookFailure.AdminProgram;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.record.OwnerLog;
import org.cgwarden.record.history.History;
import org.cgwarden.report.SyslogLine;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.tools.LogOnce;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;
import org.slf4j.MarkerFactory;

/** Writes an ended job down wherever it belongs: history, logs, archive, metrics and the admin's hooks. */
@Singleton
public final class Recorder implements RecordSink {
    /** Marks a log line that must be on disk before the job's launcher is answered. */
    public static final Marker AT_ONCE = MarkerFactory.getMarker("at-once");

    private static final Logger LOG = LoggerFactory.getLogger(Recorder.class);
    private static final String SYSLOG = "/dev/log";
    private static final int HOOKS_WAITING = 256;

    /** Facility daemon, level info. */
    private static final String SYSLOG_HEAD = "<30>cgwarden: ";

    private final History history;
    private final OwnerLog ownerLog;
    private final Provider<Settings> settings;
    private final HealthCounts health;
    private final HookQueue onKill;
    private final HookQueue onStuck;
    private final HookQueue onIdle;
    private final List<Consumer<JobRecord>> listeners = new CopyOnWriteArrayList<>();
    private final LogOnce faults = new LogOnce(LOG);

    @Inject
    Recorder(History history, OwnerLog ownerLog, Provider<Settings> settings, HealthCounts health) {
        this.history = history;
        this.ownerLog = ownerLog;
        this.settings = settings;
        this.health = health;
        // A queue each, so that a storm of kills cannot keep a node from being drained.
        onKill = new HookQueue(AdminProgram.ON_KILL, HOOKS_WAITING, health);
        onStuck = new HookQueue(AdminProgram.ON_STUCK, HOOKS_WAITING, health);
        onIdle = new HookQueue(AdminProgram.ON_IDLE, HOOKS_WAITING, health);
    }

    /** The listener hears of each record once it is in the history, and must not block. */
    public void onRecord(Consumer<JobRecord> listener) {
        listeners.add(listener);
    }

    @Override
    public void append(JobRecord record) throws IOException {
        if (!attempt("write to the history", () -> history.append(record))) {
            throw new IOException("the record waits");
        }
        attempt("tell the archive and the metrics", () -> listeners.forEach(listener -> listener.accept(record)));
        health.noteEnd(record);
        // The hook runs here because a record is appended exactly once. After a crash, the announcement may be
        // repeated.
        if (Objects.requireNonNull(record.verdict()).reason().isKill()) {
            Settings.Hooks hooks = settings.get().hooks();
            onKill.offer(record, hooks.onKill(), hooks.timeout());
        }
    }

    @Override
    public void stuck(JobRecord record) {
        Settings.Hooks hooks = settings.get().hooks();
        onStuck.offer(record, hooks.onStuck(), hooks.timeout());
    }

    @Override
    public void idle(JobRecord record) {
        Settings.Hooks hooks = settings.get().hooks();
        onIdle.offer(record, hooks.onIdle(), hooks.timeout());
    }

    @Override
    public Map<JobKey, JobRecord> find(Set<JobKey> keys) throws IOException {
        Map<JobKey, JobRecord> found = new HashMap<>();
        if (!attempt("read the history", () -> found.putAll(history.byKeys(keys)))) {
            throw new IOException("the record waits");
        }
        return found;
    }

    @Override
    public void announce(JobRecord record) {
        Reason reason = Objects.requireNonNull(record.verdict()).reason();
        String message = String.valueOf(record.message());
        if (reason != Reason.COMPLETED || !record.warnings().isEmpty()) {
            LOG.info(
                    AT_ONCE,
                    "{} (user {}, reason {})",
                    message,
                    Text.printable(record.facts().user()),
                    reason.word());
            attempt("write to the owner's log", () -> ownerLog.write(record));
        } else {
            LOG.info("{}", Lines.first(message));
        }
        if (settings.get().history().syslog() && new File(SYSLOG).exists()) {
            attempt("write to syslog", () -> UnixSocket.sendDatagram(SYSLOG, SYSLOG_HEAD + SyslogLine.of(record)));
        }
    }

    /** Logs a failure once, until the same deed has worked again. */
    private boolean attempt(String deed, IORunnable doing) {
        try {
            doing.run();
            faults.clear(deed);
            return true;
        } catch (IOException | RuntimeException failed) {
            faults.error(deed, "cannot {}: {}", deed, FileFaults.withFile(failed));
            return false;
        }
    }
}
