package org.cgwarden.contract;

import org.cgwarden.harness.Agent;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;

/** What each chapter of the {@link Contract} is given. */
public interface OnNode {
    /** What a kill's first line holds only when that limit is the cause. */
    String ANY_LIMIT = "(memory|CPU time|wall time) limit";

    Node node();

    Agent agent();

    Jobs jobs();

    /** Runs a test with lines added to the agent's configuration. */
    void withConfiguration(String lines, Runnable test);
}
