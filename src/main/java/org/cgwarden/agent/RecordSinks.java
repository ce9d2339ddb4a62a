package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.cgwarden.cli.query.HealthProbe;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Host;
import org.cgwarden.model.Refusal;
import org.cgwarden.record.ArchiveWriter;
import org.cgwarden.record.History;
import org.cgwarden.report.JobMetrics;
import org.cgwarden.supervisor.Jobs;
import org.cgwarden.supervisor.NodeName;
import org.cgwarden.supervisor.Recorder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where records go besides this node's own files: the archive and the metrics. Neither can keep the agent from starting. */
final class RecordSinks {
    private static final Logger LOG = LoggerFactory.getLogger(RecordSinks.class);

    private final Provider<Settings> settings;
    private final Recorder recorder;
    private final History history;
    private final Jobs jobs;
    private final NodeName node;
    private final HealthProbe health;

    @Inject
    RecordSinks(
            Provider<Settings> settings,
            Recorder recorder,
            History history,
            Jobs jobs,
            NodeName node,
            HealthProbe health) {
        this.settings = settings;
        this.recorder = recorder;
        this.history = history;
        this.jobs = jobs;
        this.node = node;
        this.health = health;
    }

    void open() {
        Path archiveDir = settings.get().history().archiveDir();
        if (archiveDir != null) {
            ArchiveWriter archive =
                    new ArchiveWriter(archiveDir, settings.get().agent().stateDir(), node.text(), history);
            archive.start();
            recorder.onRecord(record -> archive.recordAdded());
        }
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
