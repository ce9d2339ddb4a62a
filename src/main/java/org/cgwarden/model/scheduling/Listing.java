package org.cgwarden.model.scheduling;

/** Whether a scheduler still counts a job as running. Only {@link #GONE} is a reason to give the job up. */
public enum Listing {
    LISTED,
    SUSPENDED,
    GONE,
    UNKNOWN
}
