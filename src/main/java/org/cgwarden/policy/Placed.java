package org.cgwarden.policy;

/** A value of the configuration, with its file and line. */
public record Placed<T>(T value, ConfigLocation place) {}
