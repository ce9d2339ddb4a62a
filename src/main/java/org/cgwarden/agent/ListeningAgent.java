package org.cgwarden.agent;

import jakarta.inject.Inject;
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
        try {
            UnixSocket.connect(files.socket()).close();
        } catch (SystemError nobodyListens) {
            return Optional.empty();
        }
        return new LastGoodSettings(files.lastGoodSettings()).load(file);
    }
}
