package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.nio.file.Path;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Threads;
import org.cgwarden.record.Backlogs;
import org.cgwarden.record.StoreWriter;
import org.cgwarden.record.archive.ArchiveWriter;
import org.cgwarden.record.database.DatabaseWriter;
import org.cgwarden.record.history.History;
import org.cgwarden.supervisor.Jobs;
import org.cgwarden.supervisor.NodeName;
import org.cgwarden.supervisor.Recorder;

/** Starts the writers of the history's indexes, and of the archive and the database where those are configured. */
final class SharedStores {
    private final Provider<Settings> settings;
    private final Recorder recorder;
    private final History history;
    private final Jobs jobs;
    private final NodeName node;
    private final Backlogs backlogs;

    @Inject
    SharedStores(
            Provider<Settings> settings,
            Recorder recorder,
            History history,
            Jobs jobs,
            NodeName node,
            Backlogs backlogs) {
        this.settings = settings;
        this.recorder = recorder;
        this.history = history;
        this.jobs = jobs;
        this.node = node;
        this.backlogs = backlogs;
    }

    void open() {
        history.indexOn(Threads.pool("indexing", 1));
        Path stateDir = settings.get().agent().stateDir();
        Settings.History stores = settings.get().history();
        if (stores.archiveDir() != null) {
            start("archive", new ArchiveWriter(stores.archiveDir(), stateDir, node.text(), history));
        }
        if (stores.database() != null) {
            start("database", new DatabaseWriter(stores.database(), stateDir, history, jobs::running));
        }
    }

    /** It listens before it starts, so that no record falls between its first look and the first notice. */
    private void start(String store, StoreWriter writer) {
        recorder.onRecord(record -> writer.recordAdded());
        backlogs.register(store, writer::waiting);
        writer.start();
    }
}
