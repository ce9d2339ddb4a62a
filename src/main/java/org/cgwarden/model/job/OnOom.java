package org.cgwarden.model.job;

import org.cgwarden.model.Keyword;

/** What dies when the kernel kills a process of a job for lack of memory. */
public enum OnOom implements Keyword {
    JOB,
    PROCESS
}
