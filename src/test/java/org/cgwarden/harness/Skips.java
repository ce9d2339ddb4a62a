package org.cgwarden.harness;

import org.junit.jupiter.api.Assumptions;

/** Says aloud what is skipped and why. With {@code -Dcgwarden.noSkips=true} a skip is a failure. */
public final class Skips {
    private Skips() {}

    /** Skips the running test, named by {@code what}, unless this host can run it. */
    public static void unless(boolean possible, String what, String why) {
        if (!possible) {
            announce(what, why);
            Assumptions.abort(why);
        }
    }

    static void announce(String what, String why) {
        if (Boolean.getBoolean("cgwarden.noSkips")) {
            throw new AssertionError("no skip is allowed, but " + what + " cannot run: " + why);
        }
        System.err.println("SKIPPED " + what + ": " + why);
    }
}
