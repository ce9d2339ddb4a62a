package org.cgwarden.model;

/** A job's {@code state}, as users see it. */
public enum Phase implements Keyword {
    RUNNING,
    STUCK,
    UNKNOWN,
    ENDED
}
