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

/**
 * Finds which configuration the running agent has loaded, from the copy that the agent keeps. Only root can read it.
 */
final class SettingsInForce {
    private final RuntimeFiles files;
    private final ConfigFile file;

    @Inject
    SettingsInForce(RuntimeFiles files, ConfigFile file) {
        this.files = files;
        this.file = file;
    }

    /** Empty if no agent listens, or if the agent reads another configuration file. */
    Optional<Settings> find() {
        return listens() ? new LastGoodSettings(files.lastGoodSettings()).load(file) : Optional.empty();
    }

    /** The keys that the agent's last reload changed, and that only a restart applies. */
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
