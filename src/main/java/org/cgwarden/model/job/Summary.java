package org.cgwarden.model.job;

import org.cgwarden.model.Keyword;

/** Which jobs get a summary in their output. */
public enum Summary implements Keyword {
    ALWAYS,
    IF_KILLED
}
