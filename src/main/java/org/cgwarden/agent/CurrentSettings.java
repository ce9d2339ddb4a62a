package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.LastGoodSettings;
import org.cgwarden.config.Loaded;
import org.cgwarden.config.Settings;
import org.cgwarden.config.SettingsLoader;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.supervisor.Troubles;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The configuration in force: the file's, or the last good one if the file has gone bad. */
@Singleton
public final class CurrentSettings implements Provider<Settings> {
    private static final Logger LOG = LoggerFactory.getLogger(CurrentSettings.class);
    private static final String COPY_IN_STATE_DIR = "last-good.conf";

    private final ConfigFile file;
    private final RuntimeFiles files;
    private final Troubles troubles;
    private volatile Settings settings;
    private @Nullable Loaded loaded;
    private @Nullable Refusal fault;

    @Inject
    CurrentSettings(ConfigFile file, RuntimeFiles files, Troubles troubles) {
        this.file = file;
        this.files = files;
        this.troubles = troubles;
        try {
            loaded = SettingsLoader.load(file);
            settings = loaded.settings();
        } catch (Refusal bad) {
            fault = bad;
            troubles.noteReload(true);
            // The file that names the state directory is the bad one, so only the usual directory can be tried.
            settings = copies(Settings.builtIn())
                    .flatMap(copy -> copy.load(file).stream())
                    .findFirst()
                    .orElseThrow(() -> bad);
        }
    }

    @Override
    public Settings get() {
        return settings;
    }

    /** Why the file itself is not in force. */
    Optional<Refusal> fault() {
        return Optional.ofNullable(fault);
    }

    /** Keeps the file's content for a restart. Call it only as the one agent. */
    synchronized void remember() {
        publishRestartDue();
        Loaded good = loaded;
        if (good != null) {
            copies(settings).forEach(copy -> {
                try {
                    copy.save(good);
                } catch (Refusal failed) {
                    LOG.warn("{}", failed.getMessage());
                }
            });
        }
    }

    /** For {@code check}, which runs in another process. */
    private void publishRestartDue() {
        try {
            Files.deleteIfExists(files.restartDue());
            if (!troubles.restartDue().isEmpty()) {
                Files.write(files.restartDue(), troubles.restartDue(), StandardOpenOption.CREATE_NEW);
            }
        } catch (IOException failed) {
            LOG.warn("cannot note whether a restart is due: {}", FileFaults.withFile(failed));
        }
    }

    private Stream<LastGoodSettings> copies(Settings of) {
        return Stream.of(files.lastGoodSettings(), of.agent().stateDir().resolve(COPY_IN_STATE_DIR))
                .map(LastGoodSettings::new);
    }

    /** {@code check} may refuse the new settings before they apply. Returns what the admin should know. */
    synchronized List<String> reload(Consumer<Settings> check) {
        Loaded next;
        Settings merged;
        try {
            next = SettingsLoader.load(file);
            merged = keepingWhatNeedsRestart(next.settings());
            check.accept(merged);
        } catch (RuntimeException failure) {
            troubles.noteReload(true);
            throw failure;
        }
        troubles.noteReload(false);
        List<String> due = merged.restartKeysChangedIn(next.settings());
        troubles.noteRestartDue(due);
        settings = merged;
        loaded = next;
        fault = null;
        remember();
        List<String> notes = new ArrayList<>();
        notes.add((next.isBuiltIn() ? "the built-in configuration" : file.path()) + " now applies to new jobs");
        if (!due.isEmpty()) {
            notes.add("restart the agent to apply the new " + String.join(", ", due));
        }
        notes.addAll(next.warnings());
        return notes;
    }

    private Settings keepingWhatNeedsRestart(Settings next) {
        Settings.Agent old = settings.agent();
        return new Settings(
                new Settings.Agent(
                        old.stateDir(),
                        old.logDir(),
                        old.cgroupParent(),
                        next.agent().abandonAfter(),
                        old.nodeName(),
                        old.logMaxSize(),
                        old.role()),
                next.cores(),
                next.gpus(),
                next.memory(),
                next.access(),
                next.environment(),
                new Settings.History(
                        settings.history().maxSize(),
                        settings.history().archiveDir(),
                        next.history().syslog(),
                        settings.history().database()),
                settings.metrics(),
                next.hooks(),
                next.schedulers(),
                next.policy());
    }

    List<String> restartDue() {
        return troubles.restartDue();
    }
}
