package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.Set;
import java.util.function.Predicate;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.host.UserMode;

/** Whether a caller is the agent's own user or in {@code access.trusted}. May wait for the name service. */
final class Trust implements Predicate<Uid> {
    private final Provider<Settings> settings;
    private final Accounts accounts;

    @Inject
    Trust(Provider<Settings> settings, Accounts accounts) {
        this.settings = settings;
        this.accounts = accounts;
    }

    /** Whether this is the user that the agent runs as: root, or an ordinary user who has an agent of their own. */
    static boolean isAgents(Uid uid) {
        return uid.equals(UserMode.isOn() ? ThisProcess.uid() : Uid.ROOT);
    }

    /** A user's agent serves nobody else, not even root. */
    static void refuseStrangers(Uid uid) {
        if (UserMode.isOn() && !isAgents(uid)) {
            throw Refusal.ofRequest("this agent is another user's own, and serves nobody else: check CGWARDEN_SOCKET");
        }
    }

    @Override
    public boolean test(Uid uid) {
        Set<String> trusted = settings.get().access().trusted();
        return isAgents(uid)
                || (!trusted.isEmpty() && trusted.contains(accounts.byUid(uid).name()));
    }
}
