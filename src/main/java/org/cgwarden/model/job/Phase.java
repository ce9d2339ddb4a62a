package org.cgwarden.model.job;

import org.cgwarden.model.Keyword;

/** A job's {@code state}, as users see it. */
public enum Phase implements Keyword {
    RUNNING,
    STUCK,
    UNKNOWN,
    ENDED
}
