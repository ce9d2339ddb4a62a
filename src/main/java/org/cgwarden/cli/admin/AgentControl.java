package org.cgwarden.cli.admin;

import java.util.List;

/** The agent, as far as commands steer it. */
public interface AgentControl {
    /** Runs the agent in this JVM until it is told to stop. One started on demand leaves when it is idle. */
    void serve(boolean onDemand);

    /** Applies the configuration file to new jobs, or refuses it. Returns what the admin should know. */
    List<String> reload();
}
