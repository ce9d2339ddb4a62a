package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.LastGoodSettings;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.protocol.RuntimeFiles;

/** Tells another process which configuration the agent has loaded, from the copy that it keeps. Only root can read that. */
final class SettingsInForce {
    private final RuntimeFiles files;
    private final ConfigFile file;

    @Inject
    SettingsInForce(RuntimeFiles files, ConfigFile file) {
        this.files = files;
        this.file = file;
    }

    /** Empty if no agent listens, or it reads another file. */
    Optional<Settings> find() {
        return listens() ? new LastGoodSettings(files.lastGoodSettings()).load(file) : Optional.empty();
    }

    /** The keys that its last reload changed, and that only a restart applies. */
    List<String> awaitingRestart() {
        try {
            List<String> keys = Files.readAllLines(files.restartDue());
            return find().isPresent() ? keys : List.of();
        } catch (IOException noneIsDue) {
            return List.of();
        }
    }

    private boolean listens() {
        try {
            UnixSocket.connect(files.socket()).close();
            return true;
        } catch (SystemError nobodyListens) {
            return false;
        }
    }
}
