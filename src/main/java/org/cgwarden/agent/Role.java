package org.cgwarden.agent;

import org.cgwarden.config.Settings;
import org.cgwarden.model.Span;
import org.cgwarden.protocol.Conversation;

/** What {@code agent.role} chooses. The defaults are those of an agent that has no jobs. */
public interface Role {
    /** Refuses a start that makes no sense, before the agent takes any lock. */
    void checkStart(boolean onDemand);

    /** Runs on the event thread, with the locks held, before the agent listens. */
    default void start(boolean onDemand) {}

    /** Serves a request on a worker, and returns its status. */
    int answer(Conversation caller);

    /** Refuses new settings that do not fit this node. */
    default void checkReload(Settings next) {}

    default void reloaded() {}

    /** How long there has been no job: zero while there is one. */
    default Span emptyFor() {
        return Span.UNLIMITED;
    }

    /** The agent has stopped listening, and will leave once it is not busy. */
    default void prepareToLeave() {}

    /** Whether work is under way that an agent which stops should finish. */
    default boolean isBusy() {
        return false;
    }

    default void close() {}
}
