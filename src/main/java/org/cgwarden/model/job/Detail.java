package org.cgwarden.model.job;

/** A phrase that follows the reason why a job ended. Code goes by the kind, and only people read the text. */
public record Detail(Kind kind, String text) {
    public enum Kind {
        /** Who or what ended the job, as in "by alice". */
        BY,
        /** The scheduler ended the job at its time limit. */
        TIMED_OUT,
        /**
         * A stored phrase that mentions a limit. On a message's first line, readers would take that limit for the
         * cause.
         */
        NAMES_LIMIT,
        OTHER
    }

    /** Stands between who ended a job and the reason that they gave. No user's name holds a colon. */
    public static final String REASON_FOLLOWS = ": ";

    public static final Detail TIMED_OUT = new Detail(Kind.TIMED_OUT, "its time ran out");

    public static final Detail OUT_OF_MEMORY = new Detail(Kind.OTHER, "Slurm says that it ran out of memory");

    public static final Detail PERHAPS_CANCELLED =
            new Detail(Kind.OTHER, "or was cancelled: this Slurm does not tell which");

    public static final Detail IDLE_GPUS = new Detail(Kind.OTHER, "its GPUs were idle");

    /** The job died of the signal that warned it of its limit. */
    public static final Detail WARNING = new Detail(Kind.OTHER, "it did not survive its warning");

    public static Detail of(String text) {
        return new Detail(Kind.OTHER, text);
    }

    @Override
    public String toString() {
        return text;
    }
}
