package org.cgwarden.protocol;

import java.io.PrintWriter;
import java.util.Collection;
import java.util.Map;
import org.cgwarden.model.host.Uid;

/** Whoever typed a command: a launcher on the agent's socket, or the user of this JVM. */
public interface Caller {
    /** The caller's user, as the kernel reports it. */
    Uid uid();

    /** Whether the caller is root or is listed in {@code access.trusted}. */
    boolean isTrusted();

    /** The named variables that are set in the caller's environment. The caller controls their values. */
    Map<String, String> environment(Collection<String> names);

    /** Whether standard output is a terminal. */
    boolean onTerminal();

    /** The width of that terminal, or zero if it is not known. */
    int columns();

    PrintWriter out();

    PrintWriter err();
}
