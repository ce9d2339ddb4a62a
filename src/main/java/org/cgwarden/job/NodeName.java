package org.cgwarden.job;

/** What records call this node. */
public record NodeName(String text) {}
