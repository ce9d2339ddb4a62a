package org.cgwarden.cli.common;

import org.cgwarden.protocol.Caller;

/** One command. picocli fills its fields; it runs on a thread that may block, and refuses by throwing Refusal. */
public interface Action {
    /** Returns the exit status. */
    int run(Caller caller);
}
