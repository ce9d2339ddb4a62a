package org.cgwarden.model.scheduling;

import org.cgwarden.model.Keyword;

/** The schedulers that {@code --from} knows. */
public enum Scheduler implements Keyword {
    SLURM("Slurm"),
    GRIDENGINE("Grid Engine"),
    LSF("LSF"),
    PBS("OpenPBS"),
    UNKNOWN("the scheduler");

    private final String title;

    Scheduler(String title) {
        this.title = title;
    }

    /** Its name in a sentence. */
    public String title() {
        return title;
    }
}
