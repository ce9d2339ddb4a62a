package org.cgwarden.cli.admin;

import java.util.List;
import java.util.Optional;
import org.cgwarden.config.Settings;

/** The configuration that the node's agent has loaded, as another process can tell it. */
public interface AgentsSettings {
    /** Empty if no agent listens, or it reads another file. */
    Optional<Settings> find();

    /** The keys that its last reload changed, and that only a restart applies. */
    List<String> awaitingRestart();
}
