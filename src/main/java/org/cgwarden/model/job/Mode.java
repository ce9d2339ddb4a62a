package org.cgwarden.model.job;

import org.cgwarden.model.Keyword;

/** Whether a job is held to its limits, or only counted. */
public enum Mode implements Keyword {
    ENFORCE,
    AUDIT,
    UNKNOWN
}
