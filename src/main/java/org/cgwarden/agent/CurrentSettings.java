package org.cgwarden.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.LastGoodSettings;
import org.cgwarden.config.Loaded;
import org.cgwarden.config.Settings;
import org.cgwarden.config.SettingsLoader;
import org.cgwarden.metrics.HealthCounts;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.protocol.RuntimeFiles;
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
    private final HealthCounts health;
    private volatile Settings settings;
    private @Nullable Loaded loaded;
    private @Nullable Refusal fault;

    @Inject
    CurrentSettings(ConfigFile file, RuntimeFiles files, HealthCounts health) {
        this.file = file;
        this.files = files;
        this.health = health;
        Loaded read = SettingsLoader.read(file);
        try {
            loaded = read.orRefuse();
            settings = read.settings();
        } catch (Refusal bad) {
            settings = lastGood(read.possibleStateDirs()).orElseThrow(() -> bad);
            noteFault(bad);
        }
    }

    /**
     * Replaces a configuration that does not fit this node with the last good one. Returns false if no different one is
     * saved.
     */
    synchronized boolean fallBack(Refusal unfit) {
        Optional<Settings> earlier = lastGood(Stream.of(settings.agent().stateDir()))
                .map(settings::reloadedAs)
                .filter(found -> !found.equals(settings));
        if (earlier.isPresent()) {
            settings = earlier.get();
            loaded = null;
            noteFault(unfit);
            logFault();
        }
        return earlier.isPresent();
    }

    private void noteFault(Refusal bad) {
        fault = bad;
        health.noteReload(true);
    }

    void logFault() {
        fault().ifPresent(
                        bad -> LOG.error("starting from the last good configuration, because of {}", bad.getMessage()));
    }

    /**
     * Prefers the copy beside the socket, which is the latest. A reboot removes that copy, and then the newest copy in
     * a state directory is used.
     */
    private Optional<Settings> lastGood(Stream<Path> stateDirs) {
        Stream<Path> lasting = Stream.concat(
                        Stream.concat(stateDirs, Stream.of(usualStateDir())).map(dir -> dir.resolve(COPY_IN_STATE_DIR)),
                        Stream.of(copyInUsualStateDir()))
                .distinct()
                .sorted(Comparator.comparingLong(copy -> -copy.toFile().lastModified()));
        return Stream.concat(Stream.of(files.lastGoodSettings()), lasting)
                .flatMap(copy -> new LastGoodSettings(copy).load(file).stream())
                .findFirst();
    }

    private static Path usualStateDir() {
        return Settings.builtIn().agent().stateDir();
    }

    /**
     * An agent with its own state directory keeps a second copy here, because a bad file may no longer name that
     * directory. The hash in the name keeps the copies of several agents apart.
     */
    private Path copyInUsualStateDir() {
        return usualStateDir()
                .resolve(COPY_IN_STATE_DIR + "."
                        + Hashing.crc32().hashString(file.path().toString(), UTF_8));
    }

    @Override
    public Settings get() {
        return settings;
    }

    /** Why the configuration file is not in force. Empty if it is in force. */
    Optional<Refusal> fault() {
        return Optional.ofNullable(fault);
    }

    /** Saves the file's content as the last good configuration. Call it only while holding the {@link InstanceLock}. */
    synchronized void remember() {
        publishRestartDue();
        Path stateDir = settings.agent().stateDir();
        saveTo(files.lastGoodSettings(), LOG::warn);
        saveTo(stateDir.resolve(COPY_IN_STATE_DIR), LOG::warn);
        if (!stateDir.equals(usualStateDir())) {
            // A failure here is no warning: the admin may have moved the state directory because /var is read-only.
            saveTo(copyInUsualStateDir(), LOG::debug);
        }
    }

    private void saveTo(Path copy, Consumer<String> onFailure) {
        try {
            if (loaded != null) {
                new LastGoodSettings(copy).save(loaded);
            }
        } catch (Refusal failed) {
            onFailure.accept(failed.getMessage());
        }
    }

    /** Writes down the keys that wait for a restart, so that {@code check} can read them from another process. */
    private void publishRestartDue() {
        try {
            Files.deleteIfExists(files.restartDue());
            if (!health.restartDue().isEmpty()) {
                Files.write(files.restartDue(), health.restartDue(), StandardOpenOption.CREATE_NEW);
            }
        } catch (IOException failed) {
            LOG.warn("cannot note whether a restart is due: {}", FileFaults.withFile(failed));
        }
    }

    /** Reads the file again. The consumer may refuse the new settings before they apply. */
    synchronized Loaded reload(Consumer<Settings> check) {
        Loaded next;
        Settings merged;
        try {
            next = SettingsLoader.load(file);
            merged = settings.reloadedAs(next.settings());
            check.accept(merged);
        } catch (RuntimeException failure) {
            health.noteReload(true);
            throw failure;
        }
        health.noteReload(false);
        health.noteRestartDue(merged.restartKeysChangedIn(next.settings()));
        settings = merged;
        loaded = next;
        fault = null;
        remember();
        return next;
    }

    /** What the admin should know after a reload. */
    List<String> notesOn(Loaded next) {
        List<String> due = health.restartDue();
        List<String> notes = new ArrayList<>();
        notes.add((next.isBuiltIn() ? "the built-in configuration" : file.path()) + " now applies to new jobs");
        if (!due.isEmpty()) {
            notes.add("restart the agent to apply the new " + String.join(", ", due));
        }
        notes.addAll(next.warnings());
        return notes;
    }
}
