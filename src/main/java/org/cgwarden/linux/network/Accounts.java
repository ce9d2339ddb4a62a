package org.cgwarden.linux.network;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Uid;
import org.cgwarden.tools.LogOnce;
import org.cgwarden.tools.TimedCalls;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks users up by name or id. If the name service is slow, a lookup waits a short time and then uses the last answer.
 */
@Singleton
public final class Accounts {
    private static final Logger LOG = LoggerFactory.getLogger(Accounts.class);
    private static final long FRESH_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final Span PATIENCE = Span.seconds(5);
    private static final Span PATIENCE_WITH_OLD_ANSWER = Span.millis(500);
    private static final int MOST_LOOKUPS = 256;

    private record Answer(Account account, long at) {}

    private final Map<Object, Answer> answers = new ConcurrentHashMap<>();
    private final TimedCalls<Optional<Account>> lookups = new TimedCalls<>("names", MOST_LOOKUPS);
    private final LogOnce faults = new LogOnce(LOG);

    @Inject
    public Accounts() {}

    public Account byName(String name) {
        return byName(name, FRESH_NANOS);
    }

    /**
     * Always asks the name service, so that a process that becomes this user gets no group that the user has just lost.
     */
    public Account byNameAfresh(String name) {
        return byName(name, 0);
    }

    private Account byName(String name, long freshNanos) {
        return find(name, freshNanos, () -> NameService.byName(name))
                .orElseThrow(() -> Refusal.ofRequest(
                        "unknown user " + Text.quote(name) + ": give a name that `getent passwd` knows on this node"));
    }

    /** An id with no account is named by its number. */
    public Account byUid(Uid uid) {
        return find(uid, FRESH_NANOS, () -> NameService.byUid(uid))
                .orElseGet(() -> new Account(uid.toString(), uid, uid.value(), List.of(), Set.of(), "/"));
    }

    /** Waits for the name service as long as it takes. */
    public boolean hasUser(String name) {
        return NameService.byName(name).isPresent();
    }

    /** Waits for the name service as long as it takes. */
    public boolean hasGroup(String name) {
        return NameService.hasGroup(name);
    }

    /** The user's name for a message. If the lookup fails, the user's number. */
    public String nameOf(Uid uid) {
        try {
            return uid.isRoot() ? "root" : byUid(uid).name();
        } catch (Refusal unavailable) {
            return "user " + uid;
        }
    }

    private Optional<Account> find(Object key, long freshNanos, Supplier<Optional<Account>> lookup) {
        Answer old = answers.get(key);
        if (old != null && System.nanoTime() - old.at() < freshNanos) {
            return Optional.of(old.account());
        }
        Span deadline = Span.sinceBoot().plus(old == null ? PATIENCE : PATIENCE_WITH_OLD_ANSWER);
        try {
            Optional<Account> found = lookups.start(key, () -> ask(key, lookup)).awaitUntil(() -> deadline);
            faults.clearAll();
            return found;
        } catch (IOException | RuntimeException failed) {
            String cause =
                    failed instanceof InterruptedIOException ? "the name service is too slow" : failed.getMessage();
            faults.warn(this, "{}; users who were looked up before are served from memory", cause);
            if (old == null) {
                throw Refusal.ofNode(
                        "cannot look up user " + key + ": " + cause + "; check `getent passwd " + key + "`");
            }
            return Optional.of(old.account());
        }
    }

    private Optional<Account> ask(Object key, Supplier<Optional<Account>> lookup) {
        Optional<Account> found = lookup.get();
        found.ifPresentOrElse(
                account -> answers.put(key, new Answer(account, System.nanoTime())), () -> answers.remove(key));
        return found;
    }
}
