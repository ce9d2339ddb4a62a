package org.cgwarden.cli.admin;

import java.util.List;

/** What commands can ask of the agent itself. */
public interface AgentControl {
    /**
     * Runs the agent in this JVM until it is told to stop. An agent that was started on demand stops when it is idle.
     */
    void serve(boolean onDemand);

    /** Applies the configuration file to new jobs, or refuses it. Returns what the admin should know. */
    List<String> reload();
}
