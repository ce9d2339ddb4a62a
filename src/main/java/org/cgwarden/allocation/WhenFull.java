package org.cgwarden.allocation;

import org.cgwarden.model.Keyword;

/** What becomes of a job for which too few CPUs are free. */
public enum WhenFull implements Keyword {
    SHARE,
    REFUSE
}
