package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.Set;
import java.util.function.Predicate;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Accounts;
import org.cgwarden.model.Uid;

/** Whether a caller is root or in {@code access.trusted}. May wait for the name service. */
final class Trust implements Predicate<Uid> {
    private final Provider<Settings> settings;
    private final Accounts accounts;

    @Inject
    Trust(Provider<Settings> settings, Accounts accounts) {
        this.settings = settings;
        this.accounts = accounts;
    }

    @Override
    public boolean test(Uid uid) {
        Set<String> trusted = settings.get().access().trusted();
        return uid.isRoot()
                || (!trusted.isEmpty() && trusted.contains(accounts.byUid(uid).name()));
    }
}
