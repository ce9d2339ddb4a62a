package org.cgwarden.cli.admin;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import org.cgwarden.cli.common.Action;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "agent",
        description = "Run the agent in the foreground.",
        footer =
                "%nSIGHUP rereads the configuration.%nSIGTERM stops the agent; jobs run on, and the next agent takes them over.")
public final class AgentCommand implements Action {
    private final Provider<AgentControl> agent;

    @Option(names = "--on-demand", hidden = true)
    private boolean onDemand;

    @Inject
    AgentCommand(Provider<AgentControl> agent) {
        this.agent = agent;
    }

    @Override
    public int run(Caller caller) {
        if (!caller.uid().isRoot() && !UserMode.isOn()) {
            throw Refusal.ofRequest("the agent needs root's permission to make cgroups: use sudo");
        }
        agent.get().serve(onDemand);
        return Status.OK;
    }
}
