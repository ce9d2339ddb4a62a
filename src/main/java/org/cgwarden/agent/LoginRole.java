package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.List;
import java.util.Set;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.config.Settings;
import org.cgwarden.metrics.HealthCounts;
import org.cgwarden.metrics.NodeHealth;
import org.cgwarden.model.Refusal;
import org.cgwarden.protocol.Conversation;
import org.cgwarden.protocol.Request;
import org.cgwarden.protocol.Status;

/**
 * The role of a login node. The agent holds the database's password, and answers users about their own jobs. It uses no
 * cgroups.
 */
public final class LoginRole implements Role {
    private static final Set<String> SERVED = Set.of("status", "report", "history", "suggest", "reload");

    private final Provider<Settings> settings;
    private final Dispatcher dispatcher;
    private final HealthCounts health;

    @Inject
    LoginRole(Provider<Settings> settings, Dispatcher dispatcher, HealthCounts health) {
        this.settings = settings;
        this.dispatcher = dispatcher;
        this.health = health;
    }

    @Override
    public void checkStart(boolean onDemand) {
        if (onDemand) {
            throw noJobs();
        }
        Settings.History stores = settings.get().history();
        if (stores.database() == null && stores.archiveDir() == null) {
            throw Refusal.ofRequest("agent.role = login has no records to answer from: set history.database.url");
        }
    }

    @Override
    public int answer(Conversation caller) {
        List<String> words = caller.request().words();
        if (caller.request().kind() != Request.Kind.COMMAND || words.isEmpty() || !SERVED.contains(words.get(0))) {
            throw noJobs();
        }
        if (!words.equals(List.of("status"))) {
            return dispatcher.runInAgent(words, caller);
        }
        int status = Status.OK;
        if (settings.get().history().database() == null) {
            caller.out()
                    .println("This is a login node, which runs no jobs. See cgwarden report ID, and cgwarden history.");
            caller.out().println("With history.database set, status lists the cluster's running jobs here.");
        } else {
            status = dispatcher.runInAgent(words, caller);
        }
        health.restartDue().forEach(key -> caller.out().println(NodeHealth.restartLine(key)));
        return status;
    }

    private static Refusal noJobs() {
        return Refusal.ofRequest("this is a login node (agent.role = login), which runs no jobs:"
                + " use status, report, history and suggest here, and all else on the job's node");
    }
}
