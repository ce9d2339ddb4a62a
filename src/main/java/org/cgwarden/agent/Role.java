package org.cgwarden.agent;

import org.cgwarden.config.Settings;
import org.cgwarden.model.Span;
import org.cgwarden.protocol.Conversation;

/** The part of the agent that {@code agent.role} chooses. The default methods suit an agent that has no jobs. */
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

    /** For how long the node has had no job. Zero while it has one. */
    default Span emptyFor() {
        return Span.UNLIMITED;
    }

    /** The agent has stopped listening, and will leave once it is not busy. */
    default void prepareToLeave() {}

    /** Whether work is under way that the agent should finish before it stops. */
    default boolean isBusy() {
        return false;
    }

    default void close() {}
}
