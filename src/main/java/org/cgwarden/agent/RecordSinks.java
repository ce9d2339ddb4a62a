package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.cgwarden.cli.query.HealthProbe;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.Threads;
import org.cgwarden.metrics.JobMetrics;
import org.cgwarden.model.Refusal;
import org.cgwarden.record.archive.ArchiveWriter;
import org.cgwarden.record.database.DatabaseWriter;
import org.cgwarden.record.history.History;
import org.cgwarden.supervisor.Jobs;
import org.cgwarden.supervisor.NodeName;
import org.cgwarden.supervisor.Recorder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends records to the archive, the database and the metrics. Each has threads of its own, so that no job waits for it.
 * A failure of these never keeps the agent from starting.
 */
final class RecordSinks {
    private static final Logger LOG = LoggerFactory.getLogger(RecordSinks.class);

    private final Provider<Settings> settings;
    private final Recorder recorder;
    private final Jobs jobs;

    private final HealthProbe health;

    private final History history;
    private final NodeName node;

    @Inject
    RecordSinks(
            Provider<Settings> settings,
            Recorder recorder,
            Jobs jobs,
            History history,
            NodeName node,
            HealthProbe health) {
        this.settings = settings;
        this.recorder = recorder;
        this.jobs = jobs;

        this.health = health;
        this.history = history;
        this.node = node;
    }

    void open() {
        Path stateDir = settings.get().agent().stateDir();
        Settings.History stores = settings.get().history();
        if (stores.archiveDir() != null) {
            new ArchiveWriter(stores.archiveDir(), stateDir, node.text(), history).start();
        }
        if (stores.database() != null) {
            new DatabaseWriter(stores.database(), stateDir, history, jobs::running).start();
        }
        history.maintainOn(Threads.pool("history-upkeep", 1));
        InetSocketAddress address = settings.get().metrics().listen();
        if (address != null) {
            try {
                recorder.onRecord(JobMetrics.start(
                        address, jobs::running, () -> jobs.freeCpus().size(), health::read, Host.memory())::jobEnded);
            } catch (Refusal failed) {
                LOG.error("metrics are off: {}", failed.getMessage());
            }
        }
    }
}
