package org.cgwarden.model;

/** Which jobs get a summary in their output. */
public enum Summary implements Keyword {
    ALWAYS,
    IF_KILLED
}
