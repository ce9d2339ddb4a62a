package org.cgwarden.agent;

import jakarta.inject.Inject;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import org.cgwarden.cli.admin.AgentsSettings;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.LastGoodSettings;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.UnixSocket;

/** Reads the copy that an agent keeps of each configuration that it loads. Only root can. */
public final class ListeningAgent implements AgentsSettings {
    private final RuntimeFiles files;
    private final ConfigFile file;

    @Inject
    ListeningAgent(RuntimeFiles files, ConfigFile file) {
        this.files = files;
        this.file = file;
    }

    @Override
    public Optional<Settings> find() {
        return listens() ? new LastGoodSettings(files.lastGoodSettings()).load(file) : Optional.empty();
    }

    @Override
    public List<String> awaitingRestart() {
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
