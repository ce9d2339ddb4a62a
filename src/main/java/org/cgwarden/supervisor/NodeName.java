package org.cgwarden.supervisor;

/** What records call this node. */
public record NodeName(String text) {}
