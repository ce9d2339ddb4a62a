package org.cgwarden.metrics;

import org.cgwarden.model.Keyword;

/** Why one of the admin's programs did not deal with a record. */
public record HookFailure(AdminProgram hook, Cause cause) {
    public enum AdminProgram implements Keyword {
        ON_KILL,
        ON_STUCK,
        ON_IDLE
    }

    public enum Cause implements Keyword {
        /** The program could not start, or its status was not 0. */
        FAILED,
        TIMED_OUT,
        /** The program is missing, or somebody other than root could have changed it. */
        REFUSED,
        /** Too many records were waiting for the program. */
        DROPPED
    }
}
