package org.cgwarden.agent;

import java.util.List;
import java.util.function.Supplier;
import org.cgwarden.linux.SignalHandlers;
import org.cgwarden.model.Refusal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How either kind of agent tells of a reload. */
final class Reloads {
    private static final Logger LOG = LoggerFactory.getLogger(Reloads.class);

    private Reloads() {}

    static List<String> logged(Supplier<List<String>> reload) {
        try {
            List<String> notes = reload.get();
            notes.forEach(note -> LOG.info("{}", note));
            return notes;
        } catch (Refusal bad) {
            Refusal refusal = Refusal.ofRequest(bad.getMessage() + "; the old configuration stays in force");
            LOG.error("{}", refusal.getMessage());
            throw refusal;
        }
    }

    /** A signal has no caller to refuse. */
    static void onHangUp(Runnable loggedReload) {
        SignalHandlers.on("HUP", () -> {
            try {
                loggedReload.run();
            } catch (Refusal logged) {
                LOG.debug("the reload was refused");
            }
        });
    }
}
