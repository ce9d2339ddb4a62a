package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import org.cgwarden.cli.common.Access;
import org.cgwarden.cli.common.Action;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import picocli.CommandLine.Command;

@Command(name = "reload", description = "Reread the configuration and apply it to new jobs.")
public final class ReloadCommand implements Action {
    private final Provider<AgentControl> agent;

    @Inject
    ReloadCommand(Provider<AgentControl> agent) {
        this.agent = agent;
    }

    @Override
    public int run(Caller caller) {
        Access.requireTrusted(caller, "reload the configuration");
        agent.get().reload().forEach(caller.out()::println);
        return Status.OK;
    }
}
