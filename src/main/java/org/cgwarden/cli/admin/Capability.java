package org.cgwarden.cli.admin;

import java.util.Locale;
import org.cgwarden.model.Keyword;
import org.jspecify.annotations.Nullable;

/** One thing that cgwarden needs or wants of a host, and whether this host has it. */
record Capability(
        Kind kind, State state, String detail, @Nullable String remedy) {
    enum Kind {
        CONTROLLERS(true),
        DELEGATION(true),
        CPUS(true),
        SWAP(false),
        PERF_ALARM(false),
        MEMORY_PEAK(false);

        final boolean required;

        Kind(boolean required) {
            this.required = required;
        }

        String key() {
            return name().toLowerCase(Locale.ROOT);
        }

        Capability working(String detail) {
            return new Capability(this, State.WORKING, detail, null);
        }

        Capability missing(String detail, String remedy) {
            return new Capability(this, State.MISSING, detail, remedy);
        }

        Capability untested(String why) {
            return new Capability(this, State.UNTESTED, why, null);
        }
    }

    enum State implements Keyword {
        WORKING,
        MISSING,
        UNTESTED
    }

    boolean stopsTheAgent() {
        return kind.required && state == State.MISSING;
    }
}
