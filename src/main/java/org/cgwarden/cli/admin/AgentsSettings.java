package org.cgwarden.cli.admin;

import java.util.Optional;
import org.cgwarden.config.Settings;

/** The configuration that the node's agent has loaded, as another process can tell it. */
public interface AgentsSettings {
    /** Empty if no agent listens, or it reads another file. */
    Optional<Settings> find();
}
