package org.cgwarden.model.host;

import org.cgwarden.model.Keyword;

/** Which of a job's processes get a signal. */
public enum Recipients implements Keyword {
    ALL,
    /** The processes that have a handler for the signal, and so expect it. */
    CATCHERS,
    /** The job's first process. */
    SCRIPT,
    /** The tasks of the steps that the script has started through its scheduler. */
    STEPS
}
