package org.cgwarden.model;

/** The schedulers that {@code --from} knows. */
public enum Scheduler implements Keyword {
    SLURM,
    GRIDENGINE,
    LSF,
    PBS,
    UNKNOWN
}
